package auto

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// errUnsuited rules a candidate out.
var errUnsuited = errors.New("the complete rows are too few, or too far apart in size")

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
	groups, rows, steps := w.groups(f.y), f.y.rows(), max(w.Steps, 1)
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
		targets, weights := changes{z, base, w.Warm, width}, make([]float64, w.Warm+rows)
		for _, stretch := range series.Stretches(z.slice(0, cut).dense(), series.LongestGap) {
			for t := stretch.Start + washout; t+steps < stretch.End; t++ {
				if scatter(i*rows+t) < share && !slices.ContainsFunc(z, func(x []float64) bool { return floats.HasNaN(x[t+1:][:steps]) }) {
					weights[w.Warm+t] = 1
				}
			}
		}
		total += floats.Sum(weights)
		examples[i] = compile.Example{Inputs: w.inputs(filled, levels, f.drivers, -w.Warm, rows), Targets: compile.Data{readoutName: targets}, Weights: weights}
	}
	if total < fewestRows {
		return nil, errUnsuited
	}
	return examples, nil
}

// changes is a matrix of targets, computed when read. Row warm+t has the rows of
// z after t, side by side, less row t of the base. What is missing is 0.
type changes struct {
	z, base     columns
	warm, width int
}

func (c changes) Dims() (rows, cols int) { return c.warm + c.z.rows(), c.width }
func (c changes) T() mat.Matrix          { return mat.Transpose{Matrix: c} }

func (c changes) At(i, k int) float64 {
	t, step, j := i-c.warm, 1+k/len(c.z), k%len(c.z)
	if t < 0 || t+step >= len(c.z[j]) || math.IsNaN(c.z[j][t+step]) {
		return 0
	}
	return c.z[j][t+step] - c.base[j][t]
}

// scatter returns numbers in [0, 1) that are spread evenly and have no period.
func scatter(i int) float64 {
	_, fraction := math.Modf(float64(i) * math.Phi)
	return fraction
}
