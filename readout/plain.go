package readout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

// A Solution is a fitted readout outside a graph.
type Solution struct {
	Weights   *mat.Dense // W, with a row for each feature
	Intercept []float64  // b; zeros without a bias
	Report    node.Report

	threads int
}

func solutionOf(fit node.Fit, engine host.Engine) *Solution {
	w := fit.Params[weightsName]
	s := &Solution{mat.NewDense(w.Rows, w.Cols, slices.Clone(w.Values)), make([]float64, w.Cols), fit.Report, engine.Threads}
	if b := fit.Params[interceptName]; b != nil {
		copy(s.Intercept, b.Values)
	}
	return s
}

// Predict returns x·W + b.
func (s *Solution) Predict(x mat.Matrix) (*mat.Dense, error) {
	if s == nil || s.Weights == nil {
		return nil, ErrNotFitted
	}
	features, targets := s.Weights.Dims()
	if len(s.Intercept) != targets {
		return nil, fmt.Errorf("the intercept has %d values, want %d", len(s.Intercept), targets)
	}
	rows, _ := safely.Dims(x)
	if err := errors.Join(node.CheckSize(rows, targets), checkMatrix("features", x, features, nil)); err != nil {
		return nil, err
	}
	return withIntercept(host.Engine{Threads: max(1, s.threads)}.Mul(mat.DenseCopyOf(x), s.Weights), s.Intercept)
}

// withIntercept completes predictions.
func withIntercept(y *mat.Dense, b []float64) (*mat.Dense, error) {
	for i := range y.RawMatrix().Rows {
		floats.Add(y.RawRowView(i), b)
	}
	if !reals.Finite(norm(y)) {
		return nil, errors.New("the predictions overflow; scale the data")
	}
	return y, nil
}

// Fit fits a readout to plain matrices, in which row i of y is the target of row
// i of x. Nothing is scaled, and there is no washout.
func Fit(ctx context.Context, kind node.Kind, x, y mat.Matrix, opts ...DataOption) (*Solution, error) {
	s := defaultData()
	safely.Apply(&s, opts)
	src, err := s.source(x, y)
	if err != nil {
		return nil, err
	}
	step, err := trace(kind, src.features)
	if err != nil {
		return nil, err
	}
	if width := widthOf(step); width != src.targets {
		return nil, fmt.Errorf("the targets have %d columns, want %d", src.targets, width)
	}
	var fit node.Fit
	if err := safely.Do(func() (err error) {
		fit, err = kind.(node.Learner).Fit(ctx, s.dev, src)
		return err
	}); err != nil {
		return nil, err
	}
	for _, p := range step.Params {
		if err := p.Check(fit.Params[p.Name]); err != nil {
			return nil, err
		}
	}
	return solutionOf(fit, s.engine()), nil
}

// trace checks the settings of a readout that embeds [Linear].
func trace(kind node.Kind, features int) (*node.Step, error) {
	if _, linear := kind.(interface{ isLinear() }); !linear || !node.IsReadout(kind) {
		return nil, fmt.Errorf("%T is not a linear readout", kind)
	}
	if features < 1 || features > node.MaxWidth {
		return nil, fmt.Errorf("the number of features must be in [1, %d], not %d", node.MaxWidth, features)
	}
	return node.Trace(kind, []int{features})
}

func (Linear) isLinear() {}

func widthOf(step *node.Step) int { return step.Program.Width(step.Program.Outputs[0]) }

// Collect returns the rows of src that have weight, for a solver of one's own
// that wants them all at once, as plain matrices.
func Collect(ctx context.Context, dev backend.Device, src node.Source) (x, y *mat.Dense, weights []float64, err error) {
	p := newProblem(Linear{}, dev, src, "", 0)
	if err := node.CheckSize(p.rows, p.features+p.targets); err != nil {
		return nil, nil, nil, err
	}
	x, y = mat.NewDense(p.rows, p.features, nil), mat.NewDense(p.rows, p.targets, nil)
	if err := p.eachRow(ctx, func(features, targets []float64, w float64) error {
		x.SetRow(len(weights), features)
		y.SetRow(len(weights), targets)
		weights = append(weights, w)
		return nil
	}); err != nil {
		return nil, nil, nil, err
	}
	return x, y, weights, nil
}
