package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachSet runs a test on every Set of both precisions.
func eachSet(t *testing.T, double func(*rig[float64]), single func(*rig[float32])) {
	runSets(t, "/float64", 0x1p-52, double)
	runSets(t, "/float32", 0x1p-23, single)
}

func runSets[T Float](t *testing.T, suffix string, eps float64, test func(*rig[T])) {
	for _, set := range Sets[T]() {
		t.Run(set.Name()+suffix, func(t *testing.T) {
			r := &rig[T]{t: t, Set: set, eps: eps, rng: rand.New(rand.NewPCG(1, 2))}
			test(r)
			r.verify()
		})
	}
}

// A rig hands out operands at random alignments, between guards. The guards are
// NaN, so that one which is read spoils the result.
type rig[T Float] struct {
	t *testing.T
	*Set[T]
	eps    float64
	rng    *rand.Rand
	checks []func() bool
}

// marked is a NaN that differs from those that arithmetic makes.
func marked[T Float]() T { return T(math.Float64frombits(0x7ffabc << 40)) }

func identical[T Float](a, b T) bool {
	return math.Float64bits(float64(a)) == math.Float64bits(float64(b))
}

// matrix returns a random matrix, with guards between its rows too.
func (r *rig[T]) matrix(rows, cols, gap int) Block[T] {
	const margin = Grain
	start, stride := margin+r.rng.IntN(16), cols+gap
	all := Aligned[T](start + rows*stride + margin)
	for i := range all {
		all[i] = marked[T]()
	}
	b := Block[T]{all[start:][:(rows-1)*stride+cols], rows, cols, stride}
	for i := range rows {
		for j := range cols {
			b.Row(i)[j] = T(2*r.rng.Float64() - 1)
		}
	}
	r.checks = append(r.checks, func() bool {
		for k, v := range all {
			inside := k >= start && k < start+len(b.Data) && (k-start)%stride < cols
			if !inside && !identical(v, marked[T]()) {
				return false
			}
		}
		return true
	})
	return b
}

func (r *rig[T]) vector(n int) []T { return r.matrix(1, n, 0).Data }

// freeze has verify check that x keeps the values it has now.
func (r *rig[T]) freeze(x []T) []T {
	before := slices.Clone(x)
	r.checks = append(r.checks, func() bool { return slices.EqualFunc(x, before, identical) })
	return x
}

// input returns a frozen matrix.
func (r *rig[T]) input(rows, cols, gap int) Block[T] {
	b := r.matrix(rows, cols, gap)
	r.freeze(b.Data)
	return b
}

func (r *rig[T]) verify() {
	r.t.Helper()
	for _, ok := range r.checks {
		if !ok() {
			r.t.Fatal("a guard or an input has changed")
		}
	}
	r.checks = nil
}

// near checks that got is within so many roundings of 1 from want.
func (r *rig[T]) near(what string, got T, want, roundings float64) {
	if g := float64(got); g != want && math.IsNaN(g) != math.IsNaN(want) || math.Abs(g-want) > roundings*r.eps {
		r.t.Helper()
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig[T]) same(what string, got, want []T) {
	if !slices.EqualFunc(got, want, identical) {
		r.t.Helper()
		r.t.Fatalf("%s: got %v, want the bits of %v", what, got, want)
	}
}
