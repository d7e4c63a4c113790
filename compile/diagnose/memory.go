package diagnose

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
)

// A Capacity is the result of [MemoryCapacity].
type Capacity struct {
	Total   float64
	ByDelay []float64 // element k−1 is the share of the delay k, in [0, 1]
}

// Delays sets the longest delay K of [MemoryCapacity].
func Delays(k int) Option { return Option{"Delays", func(s *settings) { s.delays = k }} }

// Alpha sets the ridge penalty of [MemoryCapacity].
func Alpha(alpha float64) Option { return Option{"Alpha", func(s *settings) { s.alpha = alpha }} }

// HeldOut sets the share of the rows, after the transient, on which
// [MemoryCapacity] scores its estimates. They are the last, and are not fitted.
func HeldOut(share float64) Option {
	return Option{"HeldOut", func(s *settings) { s.heldOut = share }}
}

// Of names the nodes whose values [MemoryCapacity] reads, side by side.
func Of(nodes ...string) Option {
	nodes = slices.Clone(nodes)
	return Option{"Of", func(s *settings) { s.nodes = nodes }}
}

// MemoryCapacity returns the short-term memory of Jaeger (2001),
//
//	Σ corr²(u[t−k], its ridge estimate from h[t]),  k = 1 … K,
//
// on held-out rows, for independent draws u from U(−1, 1). In theory it is at
// most the width of h.
//
// Every column of input 0 reads u, and the drivers read 0, as the nodes see
// them. So the model need not be fitted, and its scaling does not matter. By
// default h is the output of every cell ([Of]), K is 100 ([Delays]), [Alpha] is
// 1e-8 and there are 2000 [Steps]. The first 200 ([Transient]), or K if that is
// more, are left out, and 0.3 of the rest are [HeldOut].
func MemoryCapacity(ctx context.Context, model *compile.Model, opts ...Option) (c Capacity, err error) {
	defer named("memory capacity", &err)
	s := settings{delays: 100, alpha: 1e-8, heldOut: 0.3, steps: 2000, transient: 200}
	if err := s.configure(model, opts, "Of", "Delays", "Alpha", "HeldOut", "Steps"); err != nil {
		return c, err
	}
	g := model.Graph()
	if s.nodes == nil {
		for _, n := range cells(g) {
			s.nodes = append(s.nodes, n.Out...)
		}
	}
	first, split, err := s.split(g)
	if err != nil {
		return c, err
	}
	u, random := make([]float64, s.steps), s.seed.Stream("input")
	for t := range u {
		u[t] = 2*random.Float64() - 1
	}
	h, err := respond(ctx, model, u, s.nodes)
	if err != nil {
		return c, err
	}
	past := mat.NewDense(split-first, s.delays, nil)
	for k := 1; k <= s.delays; k++ {
		past.SetCol(k-1, u[first-k:split-k])
	}
	_, width := h.Dims()
	fit, err := readout.Fit(ctx, readout.Auto(s.delays, readout.Alpha(s.alpha)), h.Slice(first, split, 0, width), past)
	if err != nil {
		return c, err
	}
	estimates, err := fit.Predict(h.Slice(split, s.steps, 0, width))
	if err != nil {
		return c, err
	}
	c.ByDelay = make([]float64, s.delays)
	for k := 1; k <= s.delays; k++ {
		// A constant estimate has no correlation, and remembers nothing.
		if r := stat.Correlation(mat.Col(nil, k-1, estimates), u[split-k:s.steps-k], nil); math.Abs(r) < math.Inf(1) {
			c.ByDelay[k-1] = min(r*r, 1)
		}
	}
	c.Total = floats.Sum(c.ByDelay)
	return c, nil
}

// split checks the settings, and returns the rows [first, split) that are fitted.
func (s *settings) split(g *graph.Graph) (first, split int, err error) {
	const fewest = 10 // rows to fit, and to score
	switch {
	case len(g.Inputs()) == 0:
		return 0, 0, errNoInput
	case len(s.nodes) == 0:
		return 0, 0, errNoCell
	case s.delays < 1 || s.delays > node.MaxWidth:
		return 0, 0, fmt.Errorf("the number of delays must be in [1, %d], not %d", node.MaxWidth, s.delays)
	case !(s.heldOut > 0 && s.heldOut < 1):
		return 0, 0, fmt.Errorf("the held-out share must be in (0, 1), not %v", s.heldOut)
	}
	first = max(s.transient, s.delays)
	rows := max(s.steps, first) - first
	held := int(math.Round(s.heldOut * float64(rows)))
	if min(held, rows-held) < fewest {
		return 0, 0, fmt.Errorf("%d steps leave %d to fit and %d to score, and each needs %d; use more steps", s.steps, rows-held, held, fewest)
	}
	width := s.delays
	for _, in := range g.Inputs() {
		width += in.Width
	}
	for _, name := range s.nodes {
		width += g.Width(name)
	}
	return first, s.steps - held, node.CheckSize(s.steps, width)
}

// respond returns the values of the nodes, side by side, for the signal u.
func respond(ctx context.Context, model *compile.Model, u []float64, nodes []string) (*mat.Dense, error) {
	g, inputs := model.Graph(), compile.Data{}
	for _, name := range g.Drivers() {
		inputs[name] = mat.NewDense(len(u), g.Width(name), nil)
	}
	in := g.Inputs()[0]
	signal := mat.NewDense(len(u), in.Width, nil)
	signal.Apply(func(t, _ int, _ float64) float64 { return u[t] }, signal)
	inputs[in.Name] = signal
	values, err := model.Probe(ctx, inputs, nodes...)
	if err != nil {
		return nil, err
	}
	h := values[nodes[0]]
	for _, name := range nodes[1:] {
		wider := new(mat.Dense)
		wider.Augment(h, values[name])
		h = wider
	}
	return h, nil
}
