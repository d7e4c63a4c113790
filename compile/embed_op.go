package compile

import (
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/internal/safely"
)

// A hostOp is an op in a caller's graph. It works on copies of its operands and
// returns a new tensor each time, because stock ops overwrite theirs.
type hostOp struct {
	label string
	shape tensor.Shape
	do    func(operands [][]float64) ([]float64, error)
	diff  func(self, grad *gorgonia.Node) (gorgonia.Nodes, error) // nil in a derivative

	id       int
	dtype    tensor.Dtype
	children gorgonia.Nodes
}

func (o *hostOp) apply(dtype tensor.Dtype, children ...*gorgonia.Node) (*gorgonia.Node, error) {
	o.id, o.dtype, o.children = len(children[0].Graph().AllNodes()), dtype, children
	return gorgonia.ApplyOp(o, slices.Clone(children)...)
}

// split adds a node for each array in a packed vector. Gorgonia's own Slice and
// Reshape would alias it, and drop axes of length 1.
func split(packed *gorgonia.Node, terminals []terminal) (parts gorgonia.Nodes, err error) {
	for i, t := range terminals {
		at := sizeOf(terminals[:i])
		part := &hostOp{label: t.name, shape: t.shape, do: func(in [][]float64) ([]float64, error) {
			return in[0][at:][:t.shape.TotalSize()], nil
		}}
		part.diff = func(_, grad *gorgonia.Node) (gorgonia.Nodes, error) {
			n, err := (&hostOp{label: "reverse " + t.name, shape: packed.Shape(), do: func(in [][]float64) ([]float64, error) {
				all := make([]float64, sizeOf(terminals))
				copy(all[at:], in[0])
				return all, nil
			}}).apply(packed.Dtype(), grad)
			return gorgonia.Nodes{n}, err
		}
		n, err := part.apply(packed.Dtype(), packed)
		if err != nil {
			return nil, err
		}
		parts = append(parts, n)
	}
	return parts, nil
}

func (o *hostOp) Arity() int { return len(o.children) }

// Type is built anew for each call, because Gorgonia recycles it.
func (o *hostOp) Type() hm.Type {
	var types []hm.Type
	for _, child := range o.children {
		types = append(types, child.Type())
	}
	return hm.NewFnType(append(types, gorgonia.TensorType{Dims: len(o.shape), Of: o.dtype})...)
}

func (o *hostOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) { return o.shape.Clone(), nil }

// Do runs on the TapeMachine's own goroutine, where a panic would end the process.
func (o *hostOp) Do(values ...gorgonia.Value) (result gorgonia.Value, err error) {
	err = safely.Do(func() (err error) {
		operands := make([][]float64, len(values))
		for i, v := range values {
			if operands[i], err = valuesOf(v, o.children[i].Shape().TotalSize()); err != nil {
				return fmt.Errorf("%s: %w", o.children[i].Name(), err)
			}
		}
		out, err := o.do(operands)
		if err == nil {
			result = newTensor(o.dtype, o.shape, out)
		}
		return err
	})
	return result, err
}

func (o *hostOp) ReturnsPtr() bool      { return false }
func (o *hostOp) CallsExtern() bool     { return false }
func (o *hostOp) OverwritesInput() int  { return -1 }
func (o *hostOp) String() string        { return o.label }
func (o *hostOp) WriteHash(h hash.Hash) { _, _ = fmt.Fprintf(h, "echodag#%d", o.id) }
func (o *hostOp) Hashcode() uint32      { return uint32(o.id) }
func (o *hostOp) DiffWRT(n int) []bool  { return slices.Repeat([]bool{o.diff != nil}, n) }

func (o *hostOp) SymDiff(_ gorgonia.Nodes, self, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	if o.diff == nil {
		return nil, fmt.Errorf("%s has no derivative of its own", o.label)
	}
	return o.diff(self, grad)
}

// newTensor returns a copy of values.
func newTensor(dtype tensor.Dtype, shape tensor.Shape, values []float64) *tensor.Dense {
	t := tensor.New(tensor.Of(dtype), tensor.WithShape(shape.Clone()...))
	if dtype == tensor.Float64 {
		copy(t.Float64s(), values)
		return t
	}
	for i, narrow := 0, t.Float32s(); i < len(narrow); i++ {
		narrow[i] = float32(values[i])
	}
	return t
}

// valuesOf returns a copy, row by row, of the n numbers in v, which may be a
// slice or the transpose of another tensor. gorgonia.Let checks none of this.
func valuesOf(v gorgonia.Value, n int) ([]float64, error) {
	t, ok := v.(*tensor.Dense)
	if !ok || t.Size() != n {
		return nil, fmt.Errorf("the value is not a dense tensor of %d numbers", n)
	}
	switch t.Dtype() {
	case tensor.Float64:
		return gather(t, t.Float64s()), nil
	case tensor.Float32:
		return gather(t, t.Float32s()), nil
	}
	return nil, fmt.Errorf("the value is a tensor of %v", t.Dtype())
}

func gather[T float32 | float64](t *tensor.Dense, data []T) []float64 {
	values := make([]float64, t.Size())
	cols, down, across := 1, 1, 0
	switch strides := t.Strides(); {
	case len(strides) == 2:
		cols, down, across = t.Shape()[1], strides[0], strides[1]
	case len(strides) == 1:
		down = strides[0]
	}
	for i := range len(values) / cols {
		for j := range cols {
			values[i*cols+j] = float64(data[i*down+j*across])
		}
	}
	return values
}
