package auto

import (
	"context"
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

	// A closed loop predicts a change, so it reads the drivers at both ends of it.
	fewestKnownLags = 2
)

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
		parts = append(parts, window("known lags", max(fewestKnownLags, min(n.taps, 8, 64/drivers)), 1, 1, in[1]))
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
