// Package ops holds the transforms: nodes without memory that act on the
// columns of each row.
package ops

import (
	"errors"

	"github.com/echodag/echodag/node"
)

// Concatenate puts its sources side by side, in order.
func Concatenate() node.Kind { return concatenate{} }

type concatenate struct{}

func (concatenate) Name() string { return "concatenate" }

func (concatenate) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) == 0 {
		return nil, errors.New("there is no source to concatenate")
	}
	return []node.Value{b.Concat(in...)}, nil
}
