package diagnose

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
)

// A bundle is several runs of a model that differ only in their states.
type bundle struct {
	*compile.Session
	data   []mat.Matrix // by input; nil where it reads its feedback edge
	inputs [][]float64
	out    []float64
}

// newBundle takes data that has rows. The caller closes the bundle.
func newBundle(model *compile.Model, data compile.Data, runs int) *bundle {
	b, g := &bundle{Session: model.NewSession()}, model.Graph()
	for _, in := range g.Inputs() {
		var row []float64
		if data[in.Name] != nil {
			row = make([]float64, runs*in.Width)
		}
		b.data, b.inputs = append(b.data, data[in.Name]), append(b.inputs, row)
	}
	for _, name := range g.Outputs() {
		b.out = append(b.out, make([]float64, runs*g.Width(name))...)
	}
	return b
}

// read has every run read row t.
func (b *bundle) read(ctx context.Context, t int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for i, x := range b.data {
		if x == nil {
			continue
		}
		_, width := x.Dims()
		for j := range b.inputs[i] {
			b.inputs[i][j] = x.At(t, j%width)
		}
	}
	return b.Step(b.out, b.inputs...)
}
