package readout

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// Ridge returns a readout of the given width that minimises
//
//	‖X·W + b − Y‖² + α‖W‖²
//
// through the normal equations (XᵀX + αI)·W = XᵀY, in float64. The sum is not
// divided by the number of rows, and b is not penalised. By default α = 1e-6
// and the solver is Cholesky. Memory is that of XᵀX, whatever the number of rows.
func Ridge(width int, opts ...RidgeOption) node.Kind {
	r := ridge{linear: linear{Width: width, Bias: true}, Alpha: 1e-6}
	for _, opt := range opts {
		if opt != nil {
			opt.setRidge(&r)
		}
	}
	return r
}

// A RidgeOption is an [Option], an [Alpha] or a [Factorization].
type RidgeOption interface{ setRidge(*ridge) }

// Alpha is the penalty α ≥ 0, as an option. With 0 the features must have full rank.
type Alpha float64

func (a Alpha) setRidge(r *ridge) { r.Alpha = float64(a) }

// A Factorization is a solver of the normal equations, as an option.
type Factorization uint8

// The factorizations.
const (
	Cholesky Factorization = iota // on the model's device
	LU                            // with partial pivoting, on the CPU
)

var factorizations = strictjson.Enum[Factorization]{What: "solver", Names: []string{"cholesky", "lu"}}

func (f Factorization) setRidge(r *ridge) { r.Solver = f }

func (f Factorization) String() string { return factorizations.String(f) }

// MarshalText returns the word for f in a graph file.
func (f Factorization) MarshalText() ([]byte, error) { return factorizations.Marshal(f) }

// UnmarshalText is the inverse of MarshalText.
func (f *Factorization) UnmarshalText(text []byte) error { return factorizations.Unmarshal(f, text) }

// A SingularError says that XᵀX + αI is singular to working precision.
type SingularError struct {
	Solver Factorization
	Alpha  float64
}

func (e *SingularError) Error() string {
	return fmt.Sprintf("the features are too nearly dependent, or too large, for solver %q with alpha %v; raise alpha or scale the data",
		e.Solver, e.Alpha)
}

type ridge struct {
	linear
	Alpha  float64       `json:"alpha"`
	Solver Factorization `json:"solver"`
}

func (ridge) Name() string { return "ridge" }

func (r ridge) Describe() []node.Setting {
	return []node.Setting{{Name: "α", Value: fmt.Sprintf("%.4g", r.Alpha)}, {Name: "solver", Value: r.Solver.String()}}
}

func (r ridge) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if !(r.Alpha >= 0) || math.IsInf(r.Alpha, 0) {
		return nil, fmt.Errorf("alpha must be finite and at least 0, not %v", r.Alpha)
	}
	if err := factorizations.Check(r.Solver); err != nil {
		return nil, err
	}
	return r.linear.Step(b, in)
}

func (r ridge) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	rows, features, _ := src.Dims()
	if err := node.CheckSize(features, features); err != nil {
		return node.Fit{}, fmt.Errorf("the Gram matrix of %d features: %w", features, err)
	}
	m, err := sumMoments(ctx, dev, src, r.Bias)
	if err != nil {
		return node.Fit{}, err
	}
	defer m.gram.Free()
	if total := floats.Norm(m.cross.RawMatrix().Data, 1); math.IsNaN(total) || math.IsInf(total, 0) {
		return node.Fit{}, errors.New("the products of the features and targets overflow; scale the data")
	}
	solve, where := r.cholesky, dev.Name()
	if r.Solver == LU {
		solve, where = r.lu, "cpu"
	}
	if err := solve(m); err != nil {
		return node.Fit{}, err
	}
	return node.Fit{
		Params: r.params(m.cross, m.meanX, m.meanY),
		Report: node.Report{
			Solver: r.Solver.String(), Alpha: r.Alpha, Rows: rows, Features: features,
			InputDevice: dev.Name(), InputPrecision: m.precision, SolveDevice: where, SolvePrecision: backend.Float64,
		},
	}, nil
}

// resolution is the smallest relative pivot that is not rounding error. With
// α > 0 the system is definite, so only a failed factorisation is refused.
func (r ridge) resolution(features int) float64 {
	if r.Alpha > 0 {
		return 0
	}
	return float64(16+features) * 0x1p-52
}

// cholesky overwrites m.cross with W.
func (r ridge) cholesky(m *moments) error {
	n := len(m.meanX)
	pivot, err := m.dev.Cholesky(m.gram, n, r.Alpha)
	if errors.Is(err, backend.ErrNotPositiveDefinite) || err == nil && pivot <= r.resolution(n) {
		return &SingularError{Cholesky, r.Alpha}
	}
	if err != nil {
		return err
	}
	return m.dev.Solve(m.gram, m.cross)
}

// lu overwrites m.cross with W. It scales the system to a unit diagonal, so
// that the units of the features do not count as ill-conditioning.
func (r ridge) lu(m *moments) error {
	n := len(m.meanX)
	a := make([]float64, n*n)
	if err := m.dev.Download(a, m.gram); err != nil {
		return err
	}
	scale := make([]float64, n)
	for i := range n {
		a[i*n+i] += r.Alpha
		scale[i] = 1 / math.Sqrt(a[i*n+i])
		for j := range i + 1 {
			a[i*n+j] *= scale[i] * scale[j]
			a[j*n+i] = a[i*n+j]
		}
	}
	var lu mat.LU
	if lu.Factorize(mat.NewDense(n, n, a)); !(1/lu.Cond() > r.resolution(n)) {
		return &SingularError{LU, r.Alpha}
	}
	rescale := func(i, _ int, v float64) float64 { return scale[i] * v }
	m.cross.Apply(rescale, m.cross)
	if err := lu.SolveTo(m.cross, false, m.cross); err != nil {
		return &SingularError{LU, r.Alpha}
	}
	m.cross.Apply(rescale, m.cross)
	return nil
}
