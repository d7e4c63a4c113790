// Package ops holds the transforms: nodes without memory that act on the
// columns of each row.
//
// Columns count from 0, and F is the width of the source. A column that a
// formula does not mention passes through unchanged.
package ops

import (
	"fmt"

	"github.com/echodag/echodag/node"
)

// unary is the Step of a transform f of one source and one output.
func unary(in []node.Value, f func(node.Value) (node.Value, error)) ([]node.Value, error) {
	if err := oneSource(in); err != nil {
		return nil, err
	}
	y, err := f(in[0])
	return []node.Value{y}, err
}

func oneSource(in []node.Value) error {
	if len(in) != 1 {
		return fmt.Errorf("it reads one source, not %d", len(in))
	}
	return nil
}

// stride returns from, from+step, … below to.
func stride(from, to, step int) (columns []int) {
	for j := from; j < to; j += step {
		columns = append(columns, j)
	}
	return columns
}

// replace returns x with the given columns taken from fresh, which is as wide
// as they are many. The others stay copies, so they keep their units and a
// gradient of 1 whatever fresh holds.
func replace(b *node.Builder, x node.Value, columns []int, fresh func() node.Value) node.Value {
	if len(columns) == 0 {
		return x
	}
	order := stride(0, x.Width(), 1)
	for i, j := range columns {
		order[j] = x.Width() + i
	}
	return b.Gather(b.Concat(x, fresh()), order)
}

// setting formats a number for a picture.
func setting(name string, v float64) node.Setting {
	return node.Setting{Name: name, Value: fmt.Sprintf("%.4g", v)}
}
