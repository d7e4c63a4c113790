package tune_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series/system"
)

const plain = `{"seed": 5, "washout": 20, "inputs": [{"name": "u", "width": 3}], "nodes": [
	{"name": "h", "kind": "esn", "in": ["u"], "units": 20},
	{"name": "y", "kind": "auto", "in": ["h"], "width": 3}], "outputs": ["y"]}`

const horizon = 20

func decode(t *testing.T, file string) *graph.Graph {
	t.Helper()
	g, err := graph.Decode(strings.NewReader(file), echodag.Kinds())
	modeltest.Check(t, err)
	return g
}

// lorenz is far from standardised, so a mistake in scaling shows.
func lorenz(t *testing.T) *mat.Dense {
	t.Helper()
	data, err := system.Lorenz(240, system.Raw())
	modeltest.Check(t, err)
	return data
}

func ranges(t *testing.T, texts ...string) (space []tune.Range) {
	t.Helper()
	for _, text := range texts {
		r, err := tune.ParseRange(text)
		modeltest.Check(t, err)
		space = append(space, r)
	}
	return space
}

// newStudy is a small one, on the Lorenz series.
func newStudy(t *testing.T, file string, space ...string) *tune.Study {
	t.Helper()
	s, err := tune.NewStudy(decode(t, file), horizon, lorenz(t))
	modeltest.Check(t, err)
	s.Space, s.Trials, s.Population, s.Seeds, s.Origins = ranges(t, space...), 10, 4, 1, 2
	return s
}

func run(t *testing.T, s *tune.Study, opts ...tune.Option) *tune.Result {
	t.Helper()
	r, err := s.Run(t.Context(), opts...)
	modeltest.Check(t, err)
	return r
}

func table(t *testing.T, r *tune.Result) string {
	t.Helper()
	var b strings.Builder
	modeltest.Check(t, r.WriteCSV(&b))
	return b.String()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want %q in it", err, part)
		}
	}
}
