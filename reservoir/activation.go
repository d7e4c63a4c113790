package reservoir

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// An Activation is the function that a cell applies to each unit.
type Activation uint8

// The activations.
const (
	Tanh Activation = iota
	ReLU
	Sigmoid
	Identity
)

var activations = strictjson.Enum[Activation]{What: "activation", Names: []string{"tanh", "relu", "sigmoid", "identity"}}

// Apply returns f of each column of x, for the step of a kind. f must be one of
// the constants.
func (f Activation) Apply(b *node.Builder, x node.Value) node.Value {
	if f == Identity {
		return x
	}
	return b.Apply([...]backend.Func{Tanh: backend.Tanh, ReLU: backend.ReLU, Sigmoid: backend.Sigmoid}[f], x)
}

func (f Activation) String() string { return activations.String(f) }

// MarshalText returns the word for f in a graph file.
func (f Activation) MarshalText() ([]byte, error) { return activations.Marshal(f) }

// UnmarshalText is the inverse of MarshalText.
func (f *Activation) UnmarshalText(text []byte) error { return activations.Unmarshal(f, text) }
