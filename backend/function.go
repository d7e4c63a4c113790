package backend

import (
	"fmt"
	"math"
	"slices"

	"github.com/echodag/echodag/internal/safely"
)

// A Function is Go code that an Invoke calls once for each row. Only a device on
// the host can run it. Many goroutines may call it at once, and a row may come
// more than once, so its results must depend on its arguments alone. It may
// overwrite the slices, but must not keep them.
type Function struct {
	// Label starts its errors.
	Label string

	// Eval sets y, which is zero, to f(x).
	Eval func(y, x []float64) error

	// Adjoint sets dx, which is zero, to Jᵀ·dy, where J is the Jacobian of f at
	// x. It is nil if no gradient passes through f.
	Adjoint func(dx, x, dy []float64) error
}

// Call is Eval as a device performs it. A panic is an error. A row that is not
// finite never reaches Eval, and gives NaN. An infinite result is NaN too, since
// a later tanh would hide it.
func (f *Function) Call(y, x []float64) error {
	broken := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	skipped := slices.ContainsFunc(x, broken)
	if clear(y); !skipped {
		if err := safely.Do(func() error { return f.Eval(y, x) }); err != nil {
			return fmt.Errorf("%s: %w", f.Label, err)
		}
	}
	for j, v := range y {
		if skipped || broken(v) {
			y[j] = math.NaN()
		}
	}
	return nil
}

// reversed returns the function from x and dy, side by side, to dx.
func (f *Function) reversed() (*Function, error) {
	if f.Adjoint == nil {
		return nil, fmt.Errorf("%s has no adjoint, so no gradient can pass through it", f.Label)
	}
	return &Function{Label: f.Label + ": its adjoint", Eval: func(dx, both []float64) error {
		return f.Adjoint(dx, slices.Clip(both[:len(dx)]), both[len(dx):])
	}}, nil
}
