// Package node holds the contracts that a kind of node implements.
//
// A [Kind] says what one time step does, once, against a [Builder]. From that
// the compiler derives widths, scans, forecasts and gradients, for both
// precisions and every device. A [Learner] also fits its parameters to data.
package node

// A Kind is a sort of node together with its settings. It must not change once
// it is in a graph. Its encoding/json form, an object, gives its keys in a
// graph file; "name", "kind", "in" and "share" are taken. Whatever that form leaves
// out is read back from the value that the decoder is given, so a setting may
// be omitempty only if its default is empty.
type Kind interface {
	// Name is the value of the "kind" key.
	Name() string

	// Step checks the settings, describes one time step, and returns the
	// node's outputs. It runs once, when the node is added to a graph.
	Step(b *Builder, in []Value) ([]Value, error)
}

// GoPrefix starts the name of a kind that wraps a Go function, which no file can hold.
const GoPrefix = "go:"

// A Describer is a Kind with settings worth showing in a picture.
type Describer interface {
	Describe() []Setting
}

// A Setting is a name and a value, both for people to read.
type Setting struct{ Name, Value string }

// An Adjustment changes a setting that no drawn or fitted weight depends on,
// so that a model can take it and keep its weights.
type Adjustment interface {
	// Adjust returns a copy of k with the change, or says why k cannot take it.
	Adjust(k Kind) (Kind, error)
}

// Limits on what a node may ask for.
const (
	MaxWidth  = 1 << 24 // numbers in one value, or in the memory of one delay
	MaxValues = 1 << 30 // numbers in one parameter or result
)
