package cpu

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/internal/kernel"
)

func TestSuite(t *testing.T) {
	for i, set := range kernel.Sets[float64]() {
		d := New()
		d.wide, d.narrow = set, kernel.Sets[float32]()[i]
		t.Run(set.Name(), func(t *testing.T) { backendtest.Run(t, d) })
	}
}

// The layout follows from the values, not from how the caller stores them.
func TestLayoutFollowsTheValues(t *testing.T) {
	const n = 192
	set := kernel.Best[float64]()
	for _, c := range []struct {
		every int
		want  string
	}{{1, "*kernel.dense[float64]"}, {2, "*kernel.dense[float64]"}, {19, "*kernel.sparse[float64]"}, {n + 1, "*kernel.diagonals[float64]"}} {
		sparse := &backend.Matrix{Rows: n, Cols: n, RowStart: make([]int32, n+1)}
		for k := 0; k < n*n; k += c.every {
			sparse.Values, sparse.Columns = append(sparse.Values, float64(k+1)), append(sparse.Columns, int32(k%n))
			sparse.RowStart[k/n+1] = int32(len(sparse.Values))
		}
		a, b := layOut(set, sparse), layOut(set, backend.Dense(sparse))
		if got := fmt.Sprintf("%T", a); got != c.want || !reflect.DeepEqual(a, b) {
			t.Errorf("one value in %d: got %s from sparse rows and %T from dense, want the same %s", c.every, got, b, c.want)
		}
	}
}

func TestGatherOfRuns(t *testing.T) {
	c := backendtest.NewCase(1, 3, 2).Reservoir(60, 1, false)
	var columns []int
	for j := range 50 {
		columns = append(columns, (j+30)%55)
	}
	if want := []span{{30, 0, 25}, {0, 25, 25}}; !slices.Equal(spansOf(columns), want) {
		t.Errorf("the runs are %v, want %v", spansOf(columns), want)
	}
	gather := backend.Op{Code: backend.Gather, Width: len(columns), Args: []backend.Value{c.Program.Outputs[1]}, Columns: columns}
	c.Program.Outputs = append(c.Program.Outputs, c.Program.Append(gather))
	c.Check(t, New(), backend.Float64)
}

// Two delays of one delay have their own pasts, though one shares its ring.
func TestChainsOfDelays(t *testing.T) {
	for _, steps := range []int{1, 4, 23} {
		c := backendtest.NewCase(1, steps, 2).Reservoir(3, 1, false)
		first := backend.Value(len(c.Program.Ops))
		for i, x := range []backend.Value{0, first, first + 1, first + 1, first + 2, first + 3, 1} {
			lag, past := 1+i%3, make([]float64, (1+i%3)*2*3)
			for k := range past {
				past[k] = float64(100*i + k)
			}
			tap := c.Program.Append(backend.Op{Code: backend.Delay, Width: 3, Args: []backend.Value{x}, Index: len(c.State), Lag: lag})
			c.State, c.Program.Outputs = append(c.State, past), append(c.Program.Outputs, tap)
		}
		if rings := newPlan(&c.Program).rings; rings != 3 {
			t.Errorf("%d rings, want 3", rings)
		}
		for _, c.Program.Reverse = range []bool{false, true} {
			c.Check(t, New(), backend.Float64)
		}
	}
}

func TestReusedBuffersAreZero(t *testing.T) {
	d := New()
	for _, n := range []int{leastPooled + 9, leastPooled + 5, leastPooled + 9, leastPooled + 20} {
		b := must(d.Alloc(backend.Float64, n))
		if !slices.Equal(download(b), make([]float64, n)) {
			t.Errorf("a new buffer is not %d zeros", n)
		}
		must(0, d.Upload(b, slices.Repeat([]float64{1}, n)))
		b.Free()
		b.Free()
	}
}

func TestRowsOfWeightZero(t *testing.T) {
	d, nan := New(), math.NaN()
	x, g := must(d.Alloc(backend.Float64, 5)), must(d.Alloc(backend.Float64, 1))
	values := []float64{nan, 2, nan, 3, nan}
	must(0, d.Upload(x, values))
	for want, weights := range map[float64][]float64{0: {0, 0, 0, 0, 0}, 25: {0, 4, 0, 1, 0}} {
		design := backend.Design{X: x, Rows: 5, Cols: 1, Weights: weights}
		must(0, d.Upload(g, []float64{0}))
		must(0, d.Gram(g, design))
		if gram, cross := download(g)[0], must(d.Cross(design, mat.NewDense(5, 1, values))).At(0, 0); gram != want || cross != want {
			t.Errorf("the weights %v give %v and %v, want %v", weights, gram, cross, want)
		}
	}
}

func TestSparseOuterOverManyRows(t *testing.T) {
	const rows = 300
	c := forgetful(backendtest.NewCase(1, rows, 1).Reservoir(60, 0.1, false))
	m := c.Weights[slices.IndexFunc(c.Weights, (*backend.Matrix).Sparse)]
	var sums [2][]float64
	for i, d := range []backend.Device{New(), new(backendtest.Reference)} {
		dst, x := must(d.Alloc(backend.Float64, len(m.Values))), must(d.Alloc(backend.Float64, rows*m.Rows))
		must(0, d.Upload(x, c.Inputs[1]))
		must(0, d.Outer(dst, must(d.Weights(backend.Float64, m)), x, x, rows))
		sums[i] = make([]float64, dst.Len())
		must(0, d.Download(sums[i], dst))
	}
	if !slices.Equal(sums[0], sums[1]) { // the inputs have few bits, so the sums are exact
		t.Errorf("got %v, want %v", sums[0], sums[1])
	}
}

func TestMisuseIsAnError(t *testing.T) {
	const wide = backend.Float64
	d, other := New(), new(backendtest.Reference)
	c := backendtest.NewCase(1, 2, 1).Reservoir(5, 1, false)
	good, short, narrow := must(d.Alloc(wide, 100)), must(d.Alloc(wide, 3)), must(d.Alloc(backend.Float32, 100))
	foreign, freed := must(other.Alloc(wide, 100)), must(d.Alloc(wide, 100))
	freed.Free()
	w, design := must(d.Weights(wide, c.Weights[0])), backend.Design{X: good, Rows: 2, Cols: 2}
	run := func(spoil func(backend.Executable, *backend.Call)) error {
		exe, call := load(d, wide, c)
		spoil(exe, &call)
		return exe.Run(t.Context(), call)
	}
	for name, err := range map[string]error{
		"no threads":          second(New(Threads(0)).Compile(wide, &c.Program)),
		"no threads to solve": New(Threads(-1)).Gram(good, design),
		"no program":          second(d.Compile(wide, nil)),
		"unknown precision":   second(d.Compile(9, &c.Program)),
		"empty buffer":        second(d.Alloc(wide, 0)),
		"huge buffer":         second(d.Alloc(wide, math.MaxInt)),
		"no matrix":           second(d.Weights(wide, nil)),
		"malformed matrix":    second(d.Weights(wide, &backend.Matrix{Rows: 2, Cols: 2})),
		"foreign upload":      d.Upload(foreign, []float64{1}),
		"freed download":      d.Download([]float64{1}, freed),
		"freed executable":    run(func(e backend.Executable, _ *backend.Call) { e.Free() }),
		"freed weights":       run(func(_ backend.Executable, c *backend.Call) { c.Weights[0].Free() }),
		"foreign input":       run(func(_ backend.Executable, c *backend.Call) { c.Inputs[0] = foreign }),
		"short gradient":      d.Outer(short, w, good, good, 2),
		"mixed precisions":    d.Outer(good, w, narrow, good, 2),
		"short product":       second(d.Multiply(design, mat.NewDense(3, 1, nil))),
		"short inverse":       second(d.Invert(short, 2)),
		"foreign design":      d.Gram(good, backend.Design{X: foreign, Rows: 2, Cols: 2}),
		"negative weight":     d.Gram(good, backend.Design{X: good, Rows: 1, Cols: 2, Weights: []float64{-1}}),
		"too many targets":    second(d.Cross(design, mat.NewDense(3, 1, nil))),
		"short matrix":        second(d.Cholesky(short, 2, 1)),
		"no right-hand side":  d.Solve(good, nil),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func second[T any](_ T, err error) error { return err }
