package readout

import (
	"context"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// Pinv returns a readout of the given width with W = X⁺·Y, the least-squares
// solution of least norm. It has no α. By default Rcond = 1e-15.
func Pinv(width int, opts ...PinvOption) node.Kind {
	return configured(pinv{Linear: newLinear(width)}, opts, PinvOption.setPinv)
}

// An Inversion is a solver of [Pinv], as an option. Both give the same weights,
// but for rounding.
type Inversion uint8

// The inversions.
const (
	LeastSquares  Inversion = iota // applies the factors of the SVD to Y one by one
	PseudoInverse                  // multiplies them together first
)

var inversions = strictjson.Enum[Inversion]{What: "solver", Names: []string{"lstsq", "pinv"}}

func (i Inversion) setPinv(k *pinv) { k.Solver = i }

func (i Inversion) String() string { return inversions.String(i) }

// MarshalText returns the word for i in a graph file.
func (i Inversion) MarshalText() ([]byte, error) { return inversions.Marshal(i) }

// UnmarshalText is the inverse of MarshalText.
func (i *Inversion) UnmarshalText(text []byte) error { return inversions.Unmarshal(i, text) }

type pinv struct {
	Linear
	Solver Inversion `json:"solver"`
	decomposition
}

func (pinv) Name() string { return "pinv" }

func (k pinv) Describe() []node.Setting {
	return []node.Setting{{Name: "solver", Value: k.Solver.String()}}
}

func (k pinv) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.checkedStep(b, in, inversions.Check(k.Solver), k.check())
}

func (k pinv) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	p := newProblem(k.Linear, dev, src, k.Solver.String(), 0)
	engine, rcond, err := k.start(p)
	if err != nil {
		return node.Fit{}, err
	}
	d, err := p.reduce(ctx, engine)
	if err != nil {
		return node.Fit{}, err
	}
	if k.Solver == LeastSquares {
		return p.svd(ctx, engine, d, rcond)
	}
	s, err := decompose(ctx, engine, d.x, scaledIdentity(d.x.RawMatrix().Rows, 1), rcond)
	if err != nil {
		return node.Fit{}, err
	}
	w := engine.Mul(s.weights(0), d.y)
	p.assess(engine, d, w, s.condition(0))
	return p.finish(w, d.mean)
}
