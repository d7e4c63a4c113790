package lower

import (
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
)

// A bundle is the value of a Gorgonia node: buffers, or a parameter, on a device.
// An op has one result, so it bundles them. To Gorgonia it is a vector of
// length 1, whatever the buffers hold, and so no shape is compiled in.
type bundle struct {
	dtype   tensor.Dtype
	buffers []backend.Buffer
	param   *Param
}

func (b *bundle) Shape() tensor.Shape        { return tensor.Shape{1} }
func (b *bundle) Size() int                  { return 1 }
func (b *bundle) Data() any                  { return b.buffers }
func (b *bundle) Dtype() tensor.Dtype        { return b.dtype }
func (b *bundle) Uintptr() uintptr           { return 0 }
func (b *bundle) MemSize() uintptr           { return 0 }
func (b *bundle) Type() hm.Type              { return gorgonia.TensorType{Dims: 1, Of: b.dtype} }
func (b *bundle) Format(s fmt.State, _ rune) { _, _ = fmt.Fprint(s, "on device") }

// A ref is one buffer of a node's bundle.
type ref struct {
	node  *gorgonia.Node
	index int
}

// buffer returns the place where the last run left the buffer.
func (r ref) buffer() *backend.Buffer { return &r.node.Value().(*bundle).buffers[r.index] }

// operands are the values of an op's children.
type operands struct {
	children gorgonia.Nodes
	values   []gorgonia.Value
}

func (o operands) bundle(r ref) *bundle { return o.values[slices.Index(o.children, r.node)].(*bundle) }

func (o operands) buffers(refs []ref) []backend.Buffer {
	list := make([]backend.Buffer, len(refs))
	for i, r := range refs {
		list[i] = o.bundle(r).buffers[r.index]
	}
	return list
}

func (o operands) weights(refs []ref) []backend.Weights {
	list := make([]backend.Weights, len(refs))
	for i, r := range refs {
		list[i] = o.bundle(r).param.weights
	}
	return list
}

// An op is the one adapter between Gorgonia and the devices.
type op struct {
	machine  *Machine
	label    string
	id       int
	children gorgonia.Nodes

	run    func(operands) error
	result gorgonia.Value // the op owns it: a bundle, or the loss

	// varies marks the children that a gradient flows to. adjoint adds the
	// ops that compute those gradients, given that of the op's own node.
	varies  []bool
	adjoint func(self, grad *gorgonia.Node) ([]term, error)
}

func (o *op) Arity() int { return len(o.children) }

// Type is built anew for each call, because Gorgonia recycles it.
func (o *op) Type() hm.Type {
	var types []hm.Type
	for _, child := range o.children {
		types = append(types, child.Type())
	}
	return hm.NewFnType(append(types, gorgonia.TypeOf(o.result))...)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) { return o.result.Shape(), nil }

// Do runs on the TapeMachine's own goroutine, where a panic would end the
// process. It keeps its error, which Gorgonia would bury in its own.
func (o *op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	o.machine.failure = safely.Do(func() error { return o.run(operands{o.children, values}) })
	return o.result, o.machine.failure
}

func (o *op) ReturnsPtr() bool     { return false }
func (o *op) CallsExtern() bool    { return false }
func (o *op) OverwritesInput() int { return -1 }
func (o *op) String() string       { return o.label }

// WriteHash and Hashcode are unique, or Gorgonia would merge ops with the same children.
func (o *op) WriteHash(h hash.Hash) { _, _ = fmt.Fprintf(h, "op#%d", o.id) }
func (o *op) Hashcode() uint32      { return uint32(o.id) }

func (o *op) DiffWRT(int) []bool { return o.varies }

func (o *op) SymDiff(_ gorgonia.Nodes, self, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.machine.sums.handBack(o, self, grad)
}
