package readout

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// RLS returns a readout of the given width that learns a row at a time, by
// recursive least squares (Haykin 2014). From W = 0 and P = I/δ, each row does
//
//	k = Px/(λ + xᵀPx);  W += k·(y − Wᵀx)ᵀ;  P = (P − k·xᵀP)/λ
//
// at a cost of F² for F features. The bias is one more feature, so it is
// penalised. By default λ = 1, which is ridge regression with α = δ, and
// δ = 0.01. P is held as the triangle R with RᵀR = P⁻¹, and updated by
// rotations, so rounding cannot make it asymmetric or indefinite.
func RLS(width int, opts ...RLSOption) node.Kind {
	return configured(rls{Linear: newLinear(width), Forgetting: 1, Delta: 1e-2}, opts, RLSOption.setRLS)
}

// Forgetting is λ in (0, 1], as an option. [RLS] remembers about 1/(1−λ) rows.
type Forgetting float64

func (f Forgetting) setRLS(k *rls) { k.Forgetting = f }

// Delta is δ > 0, the penalty that [RLS] starts with, as an option.
type Delta float64

func (d Delta) setRLS(k *rls) { k.Delta = d }

type rls struct {
	Linear
	Forgetting Forgetting `json:"forgetting"`
	Delta      Delta      `json:"delta"`
}

func (rls) Name() string { return "rls" }

func (k rls) Describe() []node.Setting {
	return []node.Setting{setting("λ", k.Forgetting), setting("δ", k.Delta)}
}

func (k rls) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return k.checkedStep(b, in, within("forgetting", k.Forgetting, k.Forgetting > 0 && k.Forgetting <= 1, "in (0, 1]"), aboveZero("delta", k.Delta))
}

func (k rls) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	return fitOnline(ctx, k, dev, src)
}

// Resume starts from the fit's weights if it has any, with or without a memory.
func (k rls) Resume(dev backend.Device, features int, from node.Fit) (node.Updater, error) {
	n := features
	if k.Bias {
		n++
	}
	u := &recursion{live: newLive(k.Linear, dev, features, k.Name(), Alpha(k.Delta), from), forgetting: float64(k.Forgetting)}
	if err := errors.Join(checkSquare(n, "features"), u.bridge("recursive least squares")); err != nil {
		return nil, err
	}
	u.now = estimate{scaledIdentity(n, math.Sqrt(float64(k.Delta))), mat.NewDense(k.Width, n, nil)}
	u.next = estimate{mat.NewDense(n, n, nil), mat.NewDense(k.Width, n, nil)}
	u.x, u.gain, u.rest = make([]float64, n), make([]float64, n), [2][]float64{make([]float64, n), make([]float64, n)}
	if err := u.recall(from.Memory, u.memory()); err != nil {
		return nil, err
	}
	for i := range n {
		if clear(u.now.root.RawRowView(i)[:i]); !(u.now.root.At(i, i) > 0) {
			return nil, errors.New("the readout's memory has a root whose diagonal is not positive")
		}
	}
	if len(from.Params) == 0 && len(from.Memory) == 0 {
		return u, nil
	}
	w := mat.NewDense(n, k.Width, nil)
	err := restore(view(part(w, 0, features, 0, k.Width)), weightsName, from.Params[weightsName])
	if k.Bias && err == nil {
		err = restore(view(mat.NewDense(k.Width, 1, w.RawRowView(features))), interceptName, from.Params[interceptName])
	}
	if err != nil {
		return nil, err
	}
	u.now.wt = transposed(w)
	return u, nil
}

// An estimate is the state of the recursion.
type estimate struct {
	root *mat.Dense // R, an upper triangle
	wt   *mat.Dense // Wᵀ, and then b as one more column
}

// A recursion is the updater of an RLS readout.
type recursion struct {
	live
	forgetting float64
	now, next  estimate // an update fills next, and swaps the two if it succeeds

	x, gain []float64
	rest    [2][]float64 // what the rotations have left of x
}

func (u *recursion) memory() map[string]*backend.Matrix {
	return map[string]*backend.Matrix{"rows": view(mat.NewDense(1, 1, u.count[:])), "root": view(u.now.root)}
}

func (u *recursion) Update(ctx context.Context, c node.Chunk) error {
	rows, err := u.admit(ctx, c)
	if err != nil || rows == 0 {
		return err
	}
	from := u.now
	if err := u.rowsOf(c, func(x, y []float64, weight float64) error {
		u.x[len(u.x)-1] = 1 // which the features overwrite if there is no bias
		copy(u.x, x)
		u.rotate(from.root, math.Sqrt(weight))
		for j, target := range y {
			w := from.wt.RawRowView(j)
			kernels.Mix(u.next.wt.RawRowView(j), 1, w, target-kernels.Dot(w, u.x), u.gain)
		}
		from = u.next
		return ctx.Err()
	}); err != nil {
		return err
	}
	// A value of R that is not finite reaches the gain, unless it is a pivot.
	if !reals.Finite(norm(u.next.wt) + mat.Trace(u.next.root)) {
		return errNotFinite
	}
	u.now, u.next = u.next, u.now
	u.count[0] += float64(rows)
	return nil
}

// rotate sets the next R to the triangle of √λ·R stacked on scale·x, and the
// gain to scale²·(RᵀR)⁻¹·x for that triangle.
func (u *recursion) rotate(root *mat.Dense, scale float64) {
	decay, rest, spare := math.Sqrt(u.forgetting), u.rest[0], u.rest[1]
	kernels.Scale(rest, scale, u.x)
	// Forgetting would wear the pivot of a direction that the data never take
	// down to rounding error, and the gain would then be noise.
	floor, cosines := 0.0, scale
	if decay < 1 {
		floor = 0x1p-26 * scale
	}
	for j := range u.x {
		old, row := root.RawRowView(j)[j:], u.next.root.RawRowView(j)[j:]
		least := floor * math.Abs(u.x[j])
		pivot := max(decay*old[0], least, 0x1p-600)
		if math.Abs(rest[j]) < 0x1p-14*least { // rounding error, on which the weights would drift
			rest[j] = 0
		}
		radius := math.Hypot(pivot, rest[j])
		cos, sin := pivot/radius, rest[j]/radius
		kernels.Mix(spare[j:], cos, rest[j:], -sin*decay, old)
		kernels.Mix(row, cos*decay, old, sin, rest[j:])
		row[0], u.gain[j] = radius, sin*cosines // which is R⁻ᵀ·x
		cosines *= cos
		rest, spare = spare, rest
	}
	for j := len(u.x) - 1; j >= 0; j-- {
		row := u.next.root.RawRowView(j)
		u.gain[j] = (u.gain[j] - kernels.Dot(row[j+1:], u.gain[j+1:])) / row[j]
	}
}

func (u *recursion) Params(context.Context) (map[string]*backend.Matrix, error) {
	w := transposed(u.now.wt)
	return u.Linear.Params(part(w, 0, u.features, 0, u.targets), w.RawRowView(len(u.x)-1)), nil
}

func (u *recursion) Fit(ctx context.Context) (node.Fit, error) {
	params, err := u.Params(ctx)
	u.report.Rows = u.seen()
	u.report.Alpha = u.alpha * math.Pow(u.forgetting, u.count[0]) // what is left of δ
	return node.Fit{Params: params, Report: u.report.Clone(), Memory: cloned(u.memory())}, err
}
