package echodag

import (
	"io"
	"slices"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// Kinds returns the built-in kinds with their defaults, for
// [github.com/echodag/echodag/graph.Decode] and [compile.Decode]. Append your
// own to read files that use them.
func Kinds() []node.Kind {
	return slices.Concat(reservoir.Kinds(), ops.Kinds(), readout.Kinds())
}

// Load reads a model file whose nodes are of the built-in kinds or of your own.
func Load(r io.Reader, own ...node.Kind) (*compile.Model, error) {
	return compile.Decode(r, append(Kinds(), own...))
}
