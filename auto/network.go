package auto

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
)

// Names in the graph of every member.
const (
	seriesName   = "series"
	knownName    = "known"
	featuresName = "features"
	readoutName  = "readout"
	nextName     = "next"
)

const (
	fewestRows = 12  // that a readout is fitted to
	maxWarm    = 600 // rows that a reservoir is given to forget its start
)

// errTooFewRows rules a candidate out.
var errTooFewRows = errors.New("too few complete rows")

// A wiring says how a model meets the series.
type wiring struct {
	// Steps is how many the readout gives at once. With 0 it gives the change
	// to the next row, in a closed loop.
	Steps int `json:"steps"`

	// Joint has one sequence with all columns. Otherwise each column is a
	// sequence of its own, and they share the model.
	Joint bool `json:"joint"`

	// Level is the number of rows whose mean is taken from the input and from
	// the targets of Steps above 0.
	Level int `json:"level"`

	Span int `json:"span"` // rows of history that it cannot do without
	Warm int `json:"warm"` // rows after which it has forgotten its start
}

// A cell is the settings of an echo state reservoir.
type cell struct {
	size                int
	radius, leak, input float64
}

// A network is a candidate with a graph: a readout of the monomials of a window
// of lags, and of a reservoir if that has units.
type network struct {
	wiring
	taps, spacing, degree int
	cell
}

// settled returns n with the span and the warm-up that its nodes need.
func (n network) settled() network {
	n.Span = (n.taps-1)*n.spacing + max(n.Level, 1)
	n.Warm = n.Span
	if n.size > 0 {
		// The start fades by so many e-folds: to rounding error where a closed
		// loop may fit that closely. Saturation helps the radius a little.
		folds := 12.0
		if n.Joint && n.Steps == 0 {
			folds = 36
		}
		decay := 1 - n.leak*(1-min(0.9*n.radius, 0.85))
		n.Warm = max(n.Span, min(int(-folds/math.Log(decay))+1, maxWarm))
	}
	return n
}

// groups returns the columns of each sequence.
func (w wiring) groups(z columns) []columns {
	if w.Joint {
		return []columns{z}
	}
	return slices.Collect(slices.Chunk(z, 1))
}

// widths returns those of the series, the drivers and the readout.
func (w wiring) widths(f frame) (in, drivers, out int) {
	in = len(w.groups(f.y)[0])
	if w.Steps == 0 {
		return in, len(f.drivers), in
	}
	return in, 0, in * w.Steps
}

// output returns the name of the model's output.
func (w wiring) output() string {
	if w.Steps == 0 {
		return nextName
	}
	return readoutName
}

// compile returns the model with the given readout or, for nil, its features.
func (n network) compile(f frame, head node.Kind, o *options) (*compile.Model, error) {
	width, drivers, _ := n.widths(f)
	g := graph.New(graph.Seed(o.seed), graph.Scale(series.Unscaled), graph.Washout(0))
	in := []graph.Value{g.Input(seriesName, width)}
	window := func(name string, taps, spacing, degree int, x graph.Value) graph.Value {
		return g.Add(name, reservoir.NGRC(reservoir.Taps(taps), reservoir.Spacing(spacing), reservoir.Degree(degree),
			reservoir.Cumulative(true), reservoir.Constant(false)), x)
	}
	parts := []graph.Value{window("lags", n.taps, n.spacing, n.degree, in[0])}
	settings := []reservoir.Option{
		reservoir.Radius(n.radius), reservoir.Leak(n.leak), reservoir.BiasScale(max(1, n.input)),
		reservoir.FeedbackInit(weights.Random().Scale(n.input * math.Sqrt(3/float64(max(width, 3))))),
	}
	if drivers > 0 {
		in = append(in, g.Input(knownName, drivers))
		parts = append(parts, window("known lags", 3, 1, 1, in[1]))
		settings = append(settings, reservoir.DriverInit(weights.Random().Scale(1/math.Sqrt(float64(min(drivers, 8))))))
	}
	if n.size > 0 {
		parts = append(parts, g.Add("reservoir", reservoir.ESN(n.size, settings...), in...))
	}
	out := parts[0]
	if len(parts) > 1 {
		out = g.Add(featuresName, ops.Concatenate(), parts...)
	}
	if head != nil {
		if out = g.Add(readoutName, head, out); n.Steps == 0 {
			out = g.Add(nextName, ops.Add(), in[0], out)
		}
	}
	g.Output(out)
	return compile.Graph(g, modelOptions(o.compile)...)
}

// modelOptions leaves progress and the bounds of a forecast to the forecaster.
func modelOptions(opts []compile.Option) []compile.Option {
	return append(slices.Clip(opts), compile.Progress(nil), compile.Bound(math.Inf(1)))
}

// levels returns, for each row of filled columns, the mean of the Level rows up to it.
func (w wiring) levels(z columns) columns {
	return z.each(func(x []float64) []float64 {
		level, sums := make([]float64, len(x)), runningSums(x)
		for t := 0; t < len(x) && w.Level > 0; t++ {
			from := max(0, t+1-w.Level)
			level[t] = (sums[t+1] - sums[from]) / float64(t+1-from)
		}
		return level
	})
}

// inputs returns the rows [from, to) of what the model reads, given filled
// columns. Rows before the first repeat it.
func (w wiring) inputs(z, levels, drivers columns, from, to int) compile.Data {
	u := mat.NewDense(to-from, len(z), nil)
	for j, x := range z {
		for t := from; t < to; t++ {
			u.Set(t-from, j, x[max(t, 0)]-levels[j][max(t, 0)])
		}
	}
	data := compile.Data{seriesName: u}
	if w.Steps == 0 && len(drivers) > 0 {
		data[knownName] = ahead(drivers, from, to)
	}
	return data
}

// ahead returns the drivers of the row after each of [from, to), or of the
// nearest row that there is.
func ahead(drivers columns, from, to int) *mat.Dense {
	m := mat.NewDense(to-from, len(drivers), nil)
	for k, x := range drivers {
		for t := from; t < to; t++ {
			m.Set(t-from, k, x[min(max(t+1, 0), len(x)-1)])
		}
	}
	return m
}

// examples returns a sequence for each group, which starts Warm rows before f.
// Only rows whose targets were all observed before the cut have weight.
func (w wiring) examples(f frame, cut int, jitter float64, seed int64) ([]compile.Example, error) {
	const maxRows = 12_000
	groups, rows := w.groups(f.y), f.y.rows()
	_, _, width := w.widths(f)
	// A reservoir is near enough to its course long before it has forgotten.
	washout := max(w.Span-1, min(w.Warm, cut/6))
	share, total := maxRows/float64(cut*len(groups)), 0.0
	rng := node.Seed(seed).Stream("jitter")
	examples := make([]compile.Example, len(groups))
	for i, z := range groups {
		filled := z.filled(f.period())
		for _, x := range filled {
			for t := range x {
				x[t] += jitter * rng.NormFloat64()
			}
		}
		levels := w.levels(filled)
		base := levels
		if w.Steps == 0 {
			base = filled
		}
		targets, weights := mat.NewDense(w.Warm+rows, width, nil), make([]float64, w.Warm+rows)
		for _, stretch := range series.Stretches(z.slice(0, cut).dense(), longestGap) {
			for t := stretch.Start + washout; t+max(w.Steps, 1) < stretch.End; t++ {
				row := targets.RawRowView(w.Warm + t)
				for k := range row {
					row[k] = z[k%len(z)][t+1+k/len(z)] - base[k%len(z)][t]
				}
				if floats.HasNaN(row) || scatter(i*rows+t) >= share {
					clear(row)
				} else {
					weights[w.Warm+t] = 1
				}
			}
		}
		total += floats.Sum(weights)
		examples[i] = compile.Example{Inputs: w.inputs(filled, levels, f.drivers, -w.Warm, rows), Targets: compile.Data{readoutName: targets}, Weights: weights}
	}
	if total < fewestRows {
		return nil, errTooFewRows
	}
	return examples, nil
}

// scatter returns numbers in [0, 1) that are spread evenly and have no period.
func scatter(i int) float64 {
	_, fraction := math.Modf(float64(i) * math.Phi)
	return fraction
}

// A design is the ridge path of a network on the rows before a cut.
type design struct {
	*readout.Path
	rows   int
	probes *mat.Dense // the features on the eve of each origin, group by group
}

func (n network) design(ctx context.Context, f frame, origins []int, jitter float64, o *options) (*design, error) {
	examples, err := n.examples(f.before(slices.Max(origins)), origins[0], jitter, o.seed)
	if err != nil {
		return nil, err
	}
	model, err := n.compile(f, nil, o)
	if err != nil {
		return nil, err
	}
	d, name := new(design), model.Graph().Outputs()[0]
	for _, e := range examples {
		d.rows += int(floats.Sum(e.Weights))
	}
	_, _, targets := n.widths(f)
	features := model.Graph().Width(name)
	x, y := mat.NewDense(d.rows, features, nil), mat.NewDense(d.rows, targets, nil)
	d.probes = mat.NewDense(len(examples)*len(origins), features, nil)
	row := 0
	for g, e := range examples {
		out, err := model.Run(ctx, e.Inputs)
		if err != nil {
			return nil, err
		}
		for t, weight := range e.Weights {
			if weight > 0 {
				x.SetRow(row, out[name].RawRowView(t))
				mat.Row(y.RawRowView(row), t, e.Targets[readoutName])
				row++
			}
		}
		for i, origin := range origins {
			d.probes.SetRow(g*len(origins)+i, out[name].RawRowView(n.Warm+origin-1))
		}
	}
	d.Path, err = readout.NewPath(ctx, x, y)
	return d, err
}

// fit returns the model fitted to all of f.
func (n network) fit(ctx context.Context, f frame, t tuning, o *options) (*compile.Model, error) {
	examples, err := n.examples(f, f.y.rows(), t.jitter, o.seed)
	if err != nil {
		return nil, err
	}
	_, _, width := n.widths(f)
	model, err := n.compile(f, readout.SVD(width, readout.Alpha(t.alpha)), o)
	if err != nil {
		return nil, err
	}
	return model.FitTargets(ctx, examples...)
}

func (n network) String() string {
	name := plural(n.taps, "lag")
	if n.spacing > 1 {
		name += fmt.Sprintf(" %d apart", n.spacing)
	}
	if n.degree > 1 {
		name = fmt.Sprintf("polynomial of degree %d in %s", n.degree, name)
	}
	if n.size > 0 {
		name = fmt.Sprintf("reservoir (%d units, radius %.2g, leak %.2g, input %.2g) and %s", n.size, n.radius, n.leak, n.input, name)
	}
	if n.Level > 0 {
		name += ", less the level"
	}
	if n.Steps == 0 {
		return name + ", closed loop"
	}
	return name + ", direct"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
