package weights_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
)

func parse(t *testing.T, settings string) (w weights.Init) {
	t.Helper()
	modeltest.Check(t, json.Unmarshal([]byte(`{"kind":`+settings+`}`), &w))
	return w
}

func build(t *testing.T, w weights.Init, rows, cols int) *backend.Matrix {
	t.Helper()
	m, err := w.Build(rows, cols, 1, "feedback")
	modeltest.Check(t, err)
	if m.Rows != rows || m.Cols != cols {
		t.Fatalf("%v is %d×%d, want %d×%d", w, m.Rows, m.Cols, rows, cols)
	}
	return m
}

// kinds has each kind in a graph file and in Go, with a checksum of its draw. The
// checksums are a promise: a seed gives the same weights on every platform and in
// every release.
var kinds = []struct {
	settings string
	init     weights.Init
	checksum uint32
}{
	{`"random"`, weights.Random(), 0x00a13752},
	{`"random","scaling":-2,"seed":5`, weights.Random().Scale(-2).Seed(5), 0x53492c33},
	{`"uniform"`, weights.Uniform(-1, 1), 0x00a13752},
	{`"uniform","low":0.1,"high":0.7,"connectivity":0.05`, weights.Uniform(0.1, 0.7, weights.Connectivity(0.05)), 0xffb0bddd},
	{`"normal"`, weights.Normal(0, 1), 0xd3384a28},
	{`"normal","mean":0.1,"std":0.3,"connectivity":0.9`, weights.Normal(0.1, 0.3, weights.Connectivity(0.9)), 0xdba3e488},
	{`"bernoulli"`, weights.Bernoulli(0.5), 0xc10a5438},
	{`"bernoulli","p":0.2,"connectivity":0.5`, weights.Bernoulli(0.2, weights.Connectivity(0.5)), 0x774be5d6},
	{`"random_binary"`, weights.RandomBinary(), 0x8e6e3c66},
	{`"chessboard"`, weights.Chessboard(), 0x189bd283},
	{`"zeros"`, weights.Zeros(), 0xe27426af},
	{`"pseudo_diagonal"`, weights.PseudoDiagonal(false), 0xf1f9f6cc},
	{`"pseudo_diagonal","binarize":true`, weights.PseudoDiagonal(true), 0xf8e3d610},
	{`"chebyshev"`, weights.Chebyshev(0.3, 5.9, 3.8), 0x3eba747a},
	{`"chebyshev","p":2,"q":0.3,"k":2.5`, weights.Chebyshev(2, 0.3, 2.5), 0x3fc26a01},
	{`"binary_balanced"`, weights.BinaryBalanced(1, true), 0x5308caa8},
	{`"binary_balanced","step":3,"global":false`, weights.BinaryBalanced(3, false), 0x959a6a4c},
	{`"chain_of_neurons_input"`, weights.ChainOfNeurons(1), 0xa45afaa4},
	{`"chain_of_neurons_input","weight":2`, weights.ChainOfNeurons(2), 0x6e299eb9},
	{`"chain_of_neurons_input","weight":[1,2,3,4,5]`, weights.ChainOfNeurons(1, 2, 3, 4, 5), 0xf6b7c9ea},
	{`"opposite_anchors"`, weights.OppositeAnchors(), 0xa4fb7ce4},
	{`"dendrocycle_input","c":0.5`, weights.Dendrocycle(0.5, 1), 0x6023dc4d},
	{`"dendrocycle_input","core_size":1,"width":2`, weights.DendrocycleCore(1, 2), 0xbfaa02aa},
	{`"ring_window","c":0.5,"window":4`, weights.RingWindow(0.5, 4, weights.Flat, weights.Positive), 0x10e2b3e4},
	{`"ring_window","c":1,"window":0.3,"taper":"cosine","sign":"by_row"`,
		weights.RingWindow(1, 0.3, weights.Cosine, weights.ByRow), 0x64ba728c},
	{`"ring_window","c":1,"window":7,"taper":"triangle","sign":"by_column"`,
		weights.RingWindow(1, 7, weights.Triangle, weights.ByColumn), 0x6b038a02},
}

func TestEveryKind(t *testing.T) {
	for _, k := range kinds {
		text, err := json.Marshal(k.init)
		modeltest.Check(t, err)
		var back weights.Init
		modeltest.Check(t, json.Unmarshal(text, &back))
		if !reflect.DeepEqual(parse(t, k.settings), k.init) || !reflect.DeepEqual(back, k.init) {
			t.Errorf("%s is not %s, or does not read back", k.settings, text)
		}
		m := build(t, k.init, 35, 5)
		if got := crc32.ChecksumIEEE(fmt.Append(nil, backend.Dense(m).Values)); got != k.checksum {
			t.Errorf("%s has checksum %#08x, want %#08x", k.settings, got, k.checksum)
		}
		if s := k.init.String(); s == "" || len([]rune(s)) > 45 || strings.Contains(s, "%!") {
			t.Errorf("%s is described as %q", k.settings, s)
		}
		// Whatever passes Check must build, down to one entry.
		for size := range 36 {
			if rows, cols := 1+size/6, 1+size%6; k.init.Check(rows, cols) == nil {
				build(t, k.init, rows, cols)
			}
		}
	}
}

func TestRanges(t *testing.T) {
	const window = `"ring_window","c":1,"window":`
	nan := math.NaN()
	for _, c := range []struct {
		init weights.Init
		want string
	}{
		{weights.Init{}, "the initialiser is the zero value"},
		{weights.Uniform(0, 1, weights.Connectivity(0)), "connectivity must be in (0, 1]"},
		{weights.Normal(0, 1, weights.Connectivity(1.1)), "connectivity must be in (0, 1]"},
		{weights.Bernoulli(1, weights.Connectivity(nan)), "connectivity must be in (0, 1]"},
		{weights.Normal(nan, 1), "mean must be finite"},
		{weights.Normal(0, -1), "std must be finite and at least 0"},
		{weights.Normal(1e300, 1).Scale(1e300), "overflow"},
		{weights.Bernoulli(1.1), "p must be in [0, 1]"},
		{weights.Zeros().Scale(1), "zeros takes no scaling"},
		{weights.Chebyshev(nan, 1, 3), "p must be finite"},
		{weights.Chebyshev(1, 0, 3), "q must be nonzero"},
		{weights.Chebyshev(1, 1, 2), "k must be in (2, 4)"},
		{weights.Chebyshev(1, 1, 4), "k must be in (2, 4)"},
		{weights.BinaryBalanced(-1, true), "step must be at least 0"},
		{weights.ChainOfNeurons(), "units must be a multiple of the 4 columns"},
		{weights.ChainOfNeurons(1, 2), "weight has 2 values for 4 columns"},
		{weights.ChainOfNeurons(nan), "weight must be finite"},
		{weights.ChainOfNeurons().Scale(2), "takes no scaling"},
		{weights.OppositeAnchors(), "units must be at least 4"},
		{weights.OppositeAnchors().Scale(0), "scaling must be finite and above 0"},
		{weights.Dendrocycle(0, 1), "c must be in (0, 1]"},
		{weights.Dendrocycle(1, 0), "width must be finite and above 0"},
		{weights.DendrocycleCore(4, 1), "core_size must be in [1, 3]"},
		{parse(t, `"dendrocycle_input"`), "exactly one of c and core_size"},
		{parse(t, `"dendrocycle_input","c":1,"core_size":1`), "exactly one of c and core_size"},
		{parse(t, `"ring_window","window":1`), "c must be given"},
		{parse(t, `"ring_window","c":1`), "window must be given"},
		{parse(t, window+`2.5`), "window must be given as a count or as a fraction"},
		{parse(t, window+`2,"scaling":-1`), "scaling must be finite and above 0"},
		{weights.RingWindow(1, 1, 9, 0), "unknown taper 9"},
		{weights.RingWindow(1, 1, 0, 9), "unknown sign 9"},
		{weights.Func("f", nil), "the function is nil"},
		{weights.Func("f", func(r, c int, _ *rand.Rand) (mat.Matrix, error) { return mat.NewDense(c, r, nil), nil }), "4×3 matrix, want 3×4"},
	} {
		g := graph.New()
		g.Output(g.Add("h", reservoir.ESN(3, reservoir.FeedbackInit(c.init)), g.Input("u", 4)))
		if _, err := compile.Graph(g); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), `node "h"`) {
			t.Errorf("got %v, want the node and: %s", err, c.want)
		}
	}
	if err := json.Unmarshal([]byte(`{"kind":"random","connectivity":0.5}`), new(weights.Init)); err == nil {
		t.Error("random takes a connectivity")
	}
}

func TestOnlySparseKindsMayBeHuge(t *testing.T) {
	const n = 50_000
	for _, w := range []weights.Init{
		weights.Normal(0, 1, weights.Connectivity(2.0/n)), weights.PseudoDiagonal(false), weights.ChainOfNeurons(),
		weights.OppositeAnchors(), weights.Dendrocycle(0.5, 1), weights.RingWindow(1, 2, weights.Flat, weights.Positive),
	} {
		if m := build(t, w, n, n); len(m.Values) < n || len(m.Values) > 2*n {
			t.Errorf("%v stores %d values", w, len(m.Values))
		}
		if build(t, w, 2, 1).Sparse() {
			t.Errorf("%v is sparse where that is larger", w)
		}
	}
	for _, w := range []weights.Init{
		weights.Random(), weights.Uniform(0, 1, weights.Connectivity(0.5)), weights.Chebyshev(1, 1, 3),
		weights.BinaryBalanced(1, true), weights.RingWindow(1, n, weights.Flat, weights.Positive),
	} {
		if err := w.Check(n, n); err == nil || !strings.Contains(err.Error(), "more than the limit") {
			t.Errorf("%v: got %v", w, err)
		}
	}
}

func ExampleRingWindow() {
	w, err := weights.RingWindow(1, 4, weights.Flat, weights.ByColumn).Scale(2).Build(6, 2, 0, "feedback")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(w.T()))
	// Output:
	// ⎡ 1   1   1   0   0   1⎤
	// ⎣ 0   0  -1  -1  -1  -1⎦
}
