package lower

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
)

// A Loss scores the outputs of a run. It returns its value and its gradient
// with respect to each output, laid out alike.
type Loss func(outputs [][]float64) (value float64, grads [][]float64)

// A Gradient is a machine that also runs backwards through time. Gradients
// stop at the state that a run starts from.
type Gradient struct {
	*Machine
	wrt   []string
	grads gorgonia.Nodes

	loss  Loss
	value gorgonia.F64
	slope [][]float64 // of the loss, by output
}

// NewGradient lowers a graph and has gorgonia.Grad differentiate a loss of its
// outputs, with respect to the named parameters and given values.
func NewGradient(c Config, wrt []string) (*Gradient, error) {
	if len(wrt) == 0 {
		return nil, errors.New("there is nothing to differentiate with respect to")
	}
	g := &Gradient{wrt: slices.Clone(wrt)}
	_, err := build(c, func(m *Machine) error {
		g.Machine = m
		return g.differentiate()
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Gradient) differentiate() error {
	varied, err := g.forward(g.wrt)
	if err != nil {
		return err
	}
	loss, err := g.addLoss(varied)
	if err != nil {
		return err
	}
	g.sums = newSums(loss)
	leaves := make(gorgonia.Nodes, len(g.wrt))
	for i, name := range g.wrt {
		if leaves[i] = g.leaves[paramLabel(name)]; leaves[i] == nil {
			leaves[i] = g.leaves[dataLabel(name)]
		}
		if g.sums.waiting[leaves[i]] == 0 {
			return fmt.Errorf("no output depends on %q", name)
		}
	}
	if g.grads, err = gorgonia.Grad(loss, leaves...); err != nil {
		return err
	}
	for _, n := range g.graph.AllNodes() {
		if _, ours := n.Op().(*op); !ours && g.graph.From(n.ID()).Len() > 0 {
			return fmt.Errorf("gorgonia.Grad added the op %v, which cannot read a device", n.Op())
		}
	}
	return nil
}

// addLoss adds the op that brings the outputs to the host and scores them. Its
// adjoint takes the slope back to the device.
func (g *Gradient) addLoss(varied []bool) (*gorgonia.Node, error) {
	dev := g.config.Device
	o := &op{label: "loss", result: &g.value, run: func(in operands) error {
		outputs := make([][]float64, len(g.outputs))
		for i, b := range in.buffers(g.outputs) {
			outputs[i] = make([]float64, g.steps*g.batch*g.plan.Width(g.plan.Outputs[i]))
			if err := dev.Download(outputs[i], b); err != nil {
				return err
			}
		}
		value, slope := g.loss(outputs)
		if !slices.EqualFunc(slope, outputs, func(a, b []float64) bool { return len(a) == len(b) }) {
			return errors.New("the gradients of the loss are not shaped as the outputs")
		}
		g.value, g.slope = gorgonia.F64(value), slope
		return nil
	}}
	o.adjoint = func(self, one *gorgonia.Node) (terms []term, err error) {
		out := g.newBundle(len(g.outputs))
		n, err := g.apply(&op{label: "reverse loss", result: out, run: func(operands) error {
			for i, slope := range g.slope {
				if err := g.reserve(&out.buffers[i], len(slope)); err != nil {
					return err
				}
				if err := dev.Upload(out.buffers[i], slope); err != nil {
					return err
				}
			}
			return nil
		}}, ref{node: self}, ref{node: one})
		for i, r := range g.outputs {
			terms = append(terms, term{r, ref{n, i}})
		}
		return terms, err
	}
	n, err := g.apply(o, g.outputs...)
	for i, r := range g.outputs {
		if varied[g.plan.Outputs[i]] {
			o.markVarying(r)
		}
	}
	return n, err
}

// Run returns the loss and its gradients by name. The gradient of a parameter
// has a value for each stored one, so a sparse matrix has them for its links.
func (g *Gradient) Run(ctx context.Context, c Call, loss Loss) (float64, map[string][]float64, error) {
	g.loss = loss
	if _, err := g.Machine.Run(ctx, c); err != nil {
		return 0, nil, err
	}
	grads := map[string][]float64{}
	for i, name := range g.wrt {
		n := len(c.Data[name])
		if p := g.config.Params[name]; p != nil {
			n = len(p.Matrix.Values)
		}
		grads[name] = make([]float64, n)
		if err := g.config.Device.Download(grads[name], results([]ref{{node: g.grads[i]}})[0]); err != nil {
			return 0, nil, err
		}
	}
	return float64(g.value), grads, nil
}
