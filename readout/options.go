package readout

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// Each readout has an option type of its own, so the compiler refuses a setting
// of another.
type (
	// An AutoOption is an [Option], [Alpha], a [Method], [Rcond] or [Precision].
	AutoOption interface{ setAuto(*auto) }

	// A RidgeOption is an [Option], [Alpha], a [Factorization], [Precision] or [GramPrecision].
	RidgeOption interface{ setRidge(*ridge) }

	// An SVDOption is an [Option], [Alpha], a [Search], [Rcond] or [Precision].
	SVDOption interface{ setSVD(*svd) }

	// A PinvOption is an [Option], an [Inversion], [Rcond] or [Precision].
	PinvOption interface{ setPinv(*pinv) }

	// A CGOption is an [Option], [Alpha], [Iterations], [Tolerance] or [Precision].
	CGOption interface{ setCG(*cg) }

	// A FISTAOption is an [Option], [Alpha], [L1Ratio], [Iterations], [Tolerance] or [GramPrecision].
	FISTAOption interface{ setFISTA(*fista) }

	// An IncrementalOption is an [Option] or [Alpha].
	IncrementalOption interface{ setIncremental(*incremental) }

	// An RLSOption is an [Option], [Forgetting] or [Delta].
	RLSOption interface{ setRLS(*rls) }

	// A PathOption is [Bias], [Rcond], [Precision] or a [DataOption].
	PathOption interface{ setPath(*pathSettings) }
)

// configured returns the defaults, overwritten by the options that are not nil.
func configured[K any, O comparable](defaults K, opts []O, set func(O, *K)) K {
	var none O
	for _, opt := range opts {
		if opt != none {
			set(opt, &defaults)
		}
	}
	return defaults
}

// An Option is a setting that every readout takes.
type Option func(*Linear)

func (o Option) set(l *Linear) {
	if o != nil {
		o(l)
	}
}

func (o Option) setAuto(k *auto)               { o.set(&k.Linear) }
func (o Option) setRidge(k *ridge)             { o.set(&k.Linear) }
func (o Option) setSVD(k *svd)                 { o.set(&k.Linear) }
func (o Option) setPinv(k *pinv)               { o.set(&k.Linear) }
func (o Option) setCG(k *cg)                   { o.set(&k.Linear) }
func (o Option) setFISTA(k *fista)             { o.set(&k.Linear) }
func (o Option) setIncremental(k *incremental) { o.set(&k.Linear) }
func (o Option) setRLS(k *rls)                 { o.set(&k.Linear) }
func (o Option) setPath(k *pathSettings)       { o.set(&k.Linear) }

// Bias says whether there is an intercept. By default there is.
func Bias(on bool) Option { return func(l *Linear) { l.Bias = on } }

// Weights gives W and b outright, so that a graph with scaling off runs without
// a fit. A nil intercept means zeros. A fit replaces both.
func Weights(w mat.Matrix, intercept []float64) Option {
	return func(l *Linear) { l.Weights, l.Intercept = node.RowsOf(w), slices.Clone(intercept) }
}

// Bridge says whether a fit on an accelerator may move to the CPU for what the
// accelerator lacks. By default it may; otherwise it fails with [ErrNoBridge].
func Bridge(on bool) Option { return func(l *Linear) { l.Bridge = &on } }

// An Adjustment is an [Option] that is also a [node.Adjustment].
type Adjustment struct{ Option }

// Trainable says whether training by gradients may change W and b. By default
// it may not. Gradients never pass through a solve.
func Trainable(on bool) Adjustment { return Adjustment{func(l *Linear) { l.Trainable = on }} }

// Adjust returns a changed copy of k, which is a struct that embeds [Linear].
func (a Adjustment) Adjust(k node.Kind) (node.Kind, error) {
	if k != nil {
		adjusted := reflect.New(reflect.TypeOf(k))
		adjusted.Elem().Set(reflect.ValueOf(k))
		if r, ok := adjusted.Interface().(interface{ shared() *Linear }); ok {
			a.set(r.shared())
			return adjusted.Elem().Interface().(node.Kind), nil
		}
	}
	return nil, fmt.Errorf("the setting is one of package readout, and %T is not among its kinds", k)
}

// Alpha is the penalty α ≥ 0, as an option.
type Alpha float64

func (a Alpha) setAuto(k *auto)               { k.Alpha = a }
func (a Alpha) setRidge(k *ridge)             { k.Alpha = a }
func (a Alpha) setSVD(k *svd)                 { k.Alpha = a }
func (a Alpha) setCG(k *cg)                   { k.Alpha = a }
func (a Alpha) setFISTA(k *fista)             { k.Alpha = a }
func (a Alpha) setIncremental(k *incremental) { k.Alpha = a }

func (a Alpha) check() error { return atLeastZero("alpha", a) }

// Rcond is an option: with α = 0, singular values of at most Rcond times the
// largest count as zero.
type Rcond float64

func (r Rcond) setAuto(k *auto)         { k.Rcond = &r }
func (r Rcond) setSVD(k *svd)           { k.Rcond = &r }
func (r Rcond) setPinv(k *pinv)         { k.Rcond = &r }
func (r Rcond) setPath(k *pathSettings) { k.Rcond = &r }

// Precision is the working precision of the factorisation, as an option. The
// default is float64, whatever the model's precision.
type Precision backend.Precision

func (p Precision) setAuto(k *auto)         { k.Precision = backend.Precision(p) }
func (p Precision) setRidge(k *ridge)       { k.Precision = backend.Precision(p) }
func (p Precision) setSVD(k *svd)           { k.Precision = backend.Precision(p) }
func (p Precision) setPinv(k *pinv)         { k.Precision = backend.Precision(p) }
func (p Precision) setCG(k *cg)             { k.Precision = backend.Precision(p) }
func (p Precision) setPath(k *pathSettings) { k.Precision = backend.Precision(p) }

// GramPrecision is the precision in which XᵀX is summed, as an option. The
// default is float64.
type GramPrecision backend.Precision

func (p GramPrecision) setRidge(k *ridge) { k.Gram = backend.Precision(p) }
func (p GramPrecision) setFISTA(k *fista) { k.Gram = backend.Precision(p) }

// Iterations is an option that caps an iterative solver. A fit that reaches
// this cap keeps its last iterate, and its report says so. Reaching the default
// cap is a [ConvergenceError].
type Iterations int

func (n Iterations) setCG(k *cg)       { k.Iterations = &n }
func (n Iterations) setFISTA(k *fista) { k.Iterations = &n }

// Tolerance is the threshold at which an iterative solver stops, as an option.
type Tolerance float64

func (t Tolerance) setCG(k *cg)       { k.Tolerance = t }
func (t Tolerance) setFISTA(k *fista) { k.Tolerance = t }

func atLeastZero[T ~float64](key string, v T) error {
	return within(key, v, v >= 0, "finite and at least 0")
}

func aboveZero[T ~float64](key string, v T) error { return within(key, v, v > 0, "finite and above 0") }

// within refuses a setting that is not finite, or not ok.
func within[T ~float64](key string, v T, ok bool, want string) error {
	if !ok || math.IsInf(float64(v), 0) {
		return fmt.Errorf("%s must be %s, not %v", key, want, v)
	}
	return nil
}

func checkPrecision(key string, p backend.Precision) error {
	if _, err := p.MarshalText(); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// setting describes a number for a picture.
func setting[T ~float64](name string, v T) node.Setting {
	return node.Setting{Name: name, Value: fmt.Sprintf("%.4g", v)}
}
