package reservoir

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/echodag/echodag/node"
)

// A leak has one value for all units, or one for each. In a graph file it is a
// number or a list.
type leak []float64

func (l leak) check(units int) error {
	if len(l) != 1 && len(l) != units {
		return fmt.Errorf("leak has %d values for %d units", len(l), units)
	}
	for _, a := range l {
		if !(a > 0 && a <= 1) {
			return fmt.Errorf("leak must be in (0, 1], not %v", a)
		}
	}
	return nil
}

// mix returns (1−a)⊙old + a⊙fresh.
func (l leak) mix(b *node.Builder, old, fresh node.Value) node.Value {
	switch {
	case len(l) > 1:
		keep := make([]float64, len(l))
		for i, a := range l {
			keep[i] = 1 - a
		}
		return b.Add(b.Mul(b.Constant(keep), old), b.Mul(b.Constant(l), fresh))
	case l[0] < 1:
		return b.Add(b.Scale(1-l[0], old), b.Scale(l[0], fresh))
	}
	return fresh
}

func (l leak) String() string {
	if len(l) == 0 {
		return "none"
	}
	low, high := slices.Min(l), slices.Max(l)
	if low == high {
		return fmt.Sprintf("%.4g", low)
	}
	return fmt.Sprintf("%.4g to %.4g", low, high)
}

func (l leak) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]float64(l))
}

func (l *leak) UnmarshalJSON(data []byte) error {
	*l = leak{0}
	if json.Unmarshal(data, &(*l)[0]) != nil && json.Unmarshal(data, (*[]float64)(l)) != nil {
		return fmt.Errorf("leak must be a number or a list of numbers, not %.40s", data)
	}
	return nil
}
