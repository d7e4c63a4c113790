package given

import (
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
)

// A Func is the kind "function" of a graph file, which holds only its label.
type Func struct {
	Label string                                                   `json:"name"`
	Draw  func(rows, cols int, rng *rand.Rand) (mat.Matrix, error) `json:"-"`
}

// Name returns the kind.
func (Func) Name() string { return "function" }

func (f Func) String() string { return fmt.Sprintf("function %.40s", f.Label) }

// Build calls the function and returns a checked copy of its matrix.
func (f Func) Build(rows, cols int, rng *rand.Rand) (w *backend.Matrix, err error) {
	if f.Draw == nil {
		return nil, fmt.Errorf("the Go function %q is missing, and a file cannot hold one; "+
			"build this graph in Go with the function, or load a model that was saved from it", f.Label)
	}
	err = safely.Do(func() error {
		m, err := f.Draw(rows, cols, rng)
		if err != nil {
			return err
		}
		if r, c := safely.Dims(m); r != rows || c != cols {
			return fmt.Errorf("it returned a %d×%d matrix, want %d×%d", r, c, rows, cols)
		}
		copied, err := Copy(m)
		if err == nil {
			w, err = copied.Build(rows, cols)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the Go function %q: %w", f.Label, err)
	}
	return w, nil
}
