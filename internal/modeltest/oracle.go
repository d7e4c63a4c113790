package modeltest

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/reservoir"
)

// An oracle does what a model does, one row and one node at a time. It takes
// only the drawn weights from the model.
type oracle struct {
	*spec
	model    interface{ Param(string) mat.Matrix }
	examples []compile.Example
	learned  map[string][]unit
	solved   map[string]*mat.Dense // a readout's weights, above its intercept
}

// A unit is the scaling of a column; the zero value is that of a computed one.
type unit struct {
	mean, std float64
	readout   bool
}

// A trace has the scaled rows of each value.
type trace map[string][][]float64

// A world says what is known at time t: an input's data or a readout's true
// value, in original units, or nil.
type world func(name string, t int) []float64

func rowOf(d compile.Data, name string, t int) []float64 {
	if m := d[name]; m != nil {
		if rows, _ := m.Dims(); t >= 0 && t < rows {
			return mat.Row(nil, t, m)
		}
	}
	return nil
}

func lengthOf(d compile.Data) int {
	rows, _ := d["u0"].Dims()
	return rows
}

func taught(e compile.Example) world {
	all := maps.Clone(e.Inputs)
	maps.Copy(all, e.Targets)
	return func(name string, t int) []float64 { return rowOf(all, name, t) }
}

func newOracle(s *spec, model *compile.Model, examples []compile.Example) *oracle {
	o := &oracle{s, model, examples, map[string][]unit{}, map[string]*mat.Dense{}}
	pool := func(row func(e compile.Example) func(t int) []float64) *mat.Dense {
		var rows [][]float64
		for _, e := range examples {
			for t, at := s.washout, row(e); t < lengthOf(e.Inputs); t++ {
				rows = append(rows, at(t))
			}
		}
		return dense(rows)
	}
	for _, name := range slices.Concat(s.given, s.heads()) {
		x := pool(func(e compile.Example) func(int) []float64 {
			return func(t int) []float64 { return taught(e)(name, t) }
		})
		for j := 0; s.scaled && j < s.width[name]; j++ {
			mean, std := stat.MeanStdDev(mat.Col(nil, j, x), nil)
			o.learned[name] = append(o.learned[name], unit{mean, std, slices.Contains(s.heads(), name)})
		}
	}
	for _, n := range s.nodes {
		if n.role == head {
			x := pool(func(e compile.Example) func(int) []float64 {
				values := o.simulate(lengthOf(e.Inputs), taught(e))
				return func(t int) []float64 { return n.features(values[n.in[0]][t]) }
			})
			y := pool(func(e compile.Example) func(int) []float64 {
				return func(t int) []float64 { return o.scale(n.name, taught(e)(n.name, t)) }
			})
			o.solved[n.name] = ridgeByQR(x, y, s.width[n.in[0]])
		}
	}
	return o
}

func (n nodeSpec) features(x []float64) []float64 {
	if n.bias {
		return append(slices.Clone(x), 1)
	}
	return x
}

// ridgeByQR solves [X; √α·I]·W = [Y; 0], with a penalty on the first columns only.
func ridgeByQR(x, y *mat.Dense, penalised int) *mat.Dense {
	rows, _ := x.Dims()
	a, b := mat.DenseCopyOf(x.Grow(penalised, 0)), mat.DenseCopyOf(y.Grow(penalised, 0))
	for j := range penalised {
		a.Set(rows+j, j, math.Sqrt(alpha))
	}
	var w mat.Dense
	if err := w.Solve(a, b); err != nil {
		panic(err)
	}
	return &w
}

// unitsOf follows joins, and edges into inputs without data, up to a depth that only a cycle reaches.
func (o *oracle) unitsOf(name string, depth int) (units []unit) {
	if o.learned[name] != nil {
		return o.learned[name]
	}
	var sources []string
	if e, fed := o.edgeTo(name); fed {
		sources = []string{e.From}
	} else if i := slices.IndexFunc(o.nodes, func(n nodeSpec) bool { return n.name == name && n.role == join }); i >= 0 {
		sources = o.nodes[i].in
	}
	if sources == nil || depth == 30 {
		return make([]unit, o.width[name])
	}
	for _, source := range sources {
		units = append(units, o.unitsOf(source, depth+1)...)
	}
	return units
}

func (o *oracle) scale(name string, row []float64) []float64 {
	row = slices.Clone(row)
	for j, u := range o.unitsOf(name, 0) {
		if u.std > 0 {
			row[j] = (row[j] - u.mean) / u.std
		}
	}
	return row
}

func (o *oracle) unscale(name string, row []float64) []float64 {
	row = slices.Clone(row)
	for j, u := range o.unitsOf(name, 0) {
		if u.std > 0 {
			row[j] = row[j]*u.std + u.mean
		}
	}
	return row
}

func (o *oracle) simulate(steps int, known world) trace {
	values := trace{}
	for t := range steps {
		for _, name := range o.inputs {
			values[name] = append(values[name], o.input(name, t, values, known))
		}
		for _, n := range o.nodes {
			values[n.name] = append(values[n.name], o.node(n, t, values, known))
		}
	}
	return values
}

func (o *oracle) input(name string, t int, values trace, known world) []float64 {
	if row := known(name, t); row != nil {
		return o.scale(name, row)
	}
	e, _ := o.edgeTo(name)
	if t < e.Delay {
		return make([]float64, o.width[name])
	}
	carried := values[e.From][t-e.Delay]
	if truth := known(e.From, t-e.Delay); truth != nil {
		carried = o.scale(e.From, truth)
	}
	row := o.scale(name, o.unscale(e.From, carried))
	for j, u := range o.unitsOf(e.From, 0) {
		if u.std == 0 {
			row[j] = carried[j]
		}
	}
	return row
}

func times(w mat.Matrix, x []float64) []float64 {
	var y mat.VecDense
	y.MulVec(w, mat.NewVecDense(len(x), x))
	return y.RawVector().Data
}

func (o *oracle) node(n nodeSpec, t int, values trace, known world) (y []float64) {
	switch {
	case n.role == join:
		for _, name := range n.in {
			y = append(y, values[name][t]...)
		}
		return y
	case n.role == transform:
		return n.formula(func(lag int) []float64 {
			if lag > t {
				return make([]float64, transformWidth)
			}
			return values[n.in[0]][t-lag]
		})
	case n.role == layer:
		if y = times(o.model.Param(n.name+".weights").T(), values[n.in[0]][t]); n.bias {
			floats.Add(y, mat.Col(nil, 0, o.model.Param(n.name+".intercept")))
		}
		for i, z := range y {
			y[i] = n.activate(z)
		}
		return y
	case n.role == head && o.solved[n.name] == nil:
		return o.scale(n.name, known(n.name, t))
	case n.role == head:
		return times(o.solved[n.name].T(), n.features(values[n.in[0]][t]))
	}
	h := make([]float64, o.width[n.name])
	if t > 0 {
		h = values[n.name][t-1]
	}
	y = times(o.model.Param(n.name+".recurrent"), h)
	for i, name := range n.in {
		floats.Add(y, times(o.model.Param(n.name+[]string{".feedback", ".driver"}[i]), values[name][t]))
	}
	if n.bias {
		floats.Add(y, mat.Col(nil, 0, o.model.Param(n.name+".bias")))
	}
	for i, z := range y {
		a := n.leak[i%len(n.leak)]
		y[i] = (1-a)*h[i] + a*n.activate(z)
	}
	return y
}

func (n nodeSpec) activate(z float64) float64 {
	return [...]float64{
		reservoir.Tanh: math.Tanh(z), reservoir.ReLU: max(z, 0), reservoir.Sigmoid: 1 / (1 + math.Exp(-z)), reservoir.Identity: z,
	}[n.activation]
}

// outputsFrom returns the rows from the given time on, in original units.
func (o *oracle) outputsFrom(t int, values trace) map[string]*mat.Dense {
	results := map[string]*mat.Dense{}
	for _, name := range o.outputs {
		var rows [][]float64
		for _, row := range values[name][t:] {
			if slices.Contains(o.inputs, name) || !slices.ContainsFunc(o.unitsOf(name, 0), func(u unit) bool { return !u.readout }) {
				row = o.unscale(name, row)
			}
			rows = append(rows, row)
		}
		results[name] = dense(rows)
	}
	return results
}

// replayed knows the inputs, and that a readout which feeds one after a step is its next row.
func (o *oracle) replayed(inputs compile.Data) world {
	return func(name string, t int) []float64 {
		for _, e := range o.edges {
			if e.From == name && e.Delay == 1 && inputs[e.To] != nil && slices.Contains(o.heads(), name) {
				return rowOf(inputs, e.To, t+1)
			}
		}
		return rowOf(inputs, name, t)
	}
}

func (o *oracle) run(inputs compile.Data) map[string]*mat.Dense {
	return o.outputsFrom(0, o.simulate(lengthOf(inputs), o.replayed(inputs)))
}

func (o *oracle) forecast(start compile.Start, horizon int) map[string]*mat.Dense {
	e := o.examples[len(o.examples)-1]
	past, rows := taught(e), lengthOf(e.Inputs)
	if start.History != nil {
		past, rows = o.replayed(start.History), lengthOf(start.History)
	}
	return o.outputsFrom(rows-1, o.simulate(rows-1+horizon, func(name string, t int) []float64 {
		switch {
		case t >= rows:
			return rowOf(start.Future, name, t-rows)
		case t == rows-1 && slices.Contains(o.heads(), name):
			return nil // prediction 0
		}
		return past(name, t)
	}))
}
