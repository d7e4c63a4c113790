package topology_test

import (
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

// units is a square and a triangular number, so that it suits every kind.
const units = 36

// kinds has each kind with its defaults, its spectral radius in a reservoir that
// is given none, and a checksum of its draw. The checksums are a promise: a seed
// gives the same weights on every platform and in every release.
var kinds = []struct {
	name     string
	pattern  topology.Topology
	radius   float64
	checksum uint32
}{
	{"sparse", topology.Sparse(10), 0.9, 0x7af89751},
	{"dense", topology.Dense(), 0.9, 0x6cbf1f0c},
	{"diagonals", topology.Diagonals(10), 0.9, 0x07eabd67},
	{"erdos_renyi", topology.ErdosRenyi(0.1, on, loops), 0.9, 0xf3cd75d5},
	{"connected_erdos_renyi", topology.ConnectedErdosRenyi(0.1, on, loops), 0.9, 0xf3cd75d5},
	{"random", topology.Random(0.5), 0.9, 0xaab86b83},
	{"complete", topology.Complete(noLoops, topology.RandomSigns(true)), 0.9, 0xa4a45732},
	{"regular", topology.Regular(3, off, noLoops, topology.RandomSigns(true)), 0.9, 0x2af9d30d},
	{"watts_strogatz", topology.WattsStrogatz(6, 0.1, off, noLoops), 0.9, 0xb5dc0d46},
	{"connected_watts_strogatz", topology.ConnectedWattsStrogatz(6, 0.1, on, loops), 0.9, 0xe86bafdd},
	{"newman_watts_strogatz", topology.NewmanWattsStrogatz(6, 0.1, off, noLoops), 0.9, 0x6d12003b},
	{"barabasi_albert", topology.BarabasiAlbert(1, off), 0.9, 0xe3779836},
	{"kleinberg_small_world", topology.KleinbergSmallWorld(2, 1, off), 0.9, 0xccffdb45},
	{"multi_cycle", topology.MultiCycle(3, 1), 1, 0xc88c363d},
	{"ring_chord", topology.RingChord(0.5, 1, 1), 1.5, 0x5fc04474},
	{"simple_cycle_jumps", topology.SimpleCycleJumps(1, 1, 0.5), 2, 0x4d621a91},
	{"dendrocycle", topology.Dendrocycle(0.5, 0.2, topology.GroupWeights(1, 1, 1)), 0.9, 0xc783d9f6},
	{"chord_dendrocycle", topology.ChordDendrocycle(0.5, 0.2), 0.9, 0xfba29df8},
	{"spectral_cascade", topology.SpectralCascade(1, noLoops), 1, 0x4690155d},
	{"orthogonal", topology.Orthogonal(1), 1, 0x32d2fd2a},
	{"zeros", topology.Zeros(), 0, 0xf3b60ce7},
}

// variants has the other keys of each kind, in a graph file and in Go.
var variants = []struct {
	settings string
	pattern  topology.Topology
	checksum uint32
}{
	{`"sparse","links":2,"seed":5`, topology.Sparse(2).Seed(5), 0x8a6afe54},
	{`"diagonals","links":2`, topology.Diagonals(2), 0x33b50d6d},
	{`"connected_erdos_renyi","p":0.11,"directed":false,"loops":false`, topology.ConnectedErdosRenyi(0.11, off, noLoops), 0x473ce279},
	{`"random","density":0.06`, topology.Random(0.06), 0xf3cf79cb},
	{`"complete","loops":true,"random":false`, topology.Complete(loops, topology.RandomSigns(false)), 0xa1e19d81},
	{`"regular","k":4,"directed":true,"loops":true`, topology.Regular(4, on, loops), 0x28084574},
	{`"newman_watts_strogatz","k":2,"p":0.5,"directed":true`, topology.NewmanWattsStrogatz(2, 0.5, on), 0xe45ce1ca},
	{`"barabasi_albert","m":3,"directed":true`, topology.BarabasiAlbert(3, on), 0x68fcee96},
	{`"kleinberg_small_world","weighted":true`, topology.KleinbergSmallWorld(2, 1, topology.Weighted(2)), 0xc1b34275},
	{`"kleinberg_small_world","q":1.5,"k":2,"directed":true,"weighted":true,"beta":-0.7`,
		topology.KleinbergSmallWorld(1.5, 2, on, topology.Weighted(-0.7)), 0x45d487b3},
	{`"multi_cycle","k":1,"weight":-2`, topology.MultiCycle(1, -2), 0xdab1e9bc},
	{`"ring_chord","lags":[3,18],"w":-0.4,"decay":0.7`, topology.RingChord(-0.4, 0.7, 3, 18), 0x14475a74},
	{`"simple_cycle_jumps","jump":5,"rc":0.7,"rl":-0.3`, topology.SimpleCycleJumps(5, 0.7, -0.3), 0x67b3b38e},
	{`"chord_dendrocycle","c":0.4,"d":0.1,"core_weight":2,"dendritic_weight":3,"quiescent_weight":4,"lags":[2,5]`,
		topology.ChordDendrocycle(0.4, 0.1, topology.GroupWeights(2, 3, 4), topology.Chords(0.5, 1, 2, 5)), 0xa7d441d1},
	{`"spectral_cascade","r":0.3,"loops":true`, topology.SpectralCascade(0.3, loops), 0x666a2e1d},
	{`"orthogonal","gain":0.3`, topology.Orthogonal(0.3), 0xa7532269},
	{`"fast_spectral_initialization","r":0.3`, topology.FastSpectralInitialization(0.3), 0x3397b296},
}

var (
	on, off        = topology.Directed(true), topology.Directed(false)
	loops, noLoops = topology.Loops(true), topology.Loops(false)
)

// same requires a topology of a graph file to be one made in Go, to survive being
// written, and to draw what it always has.
func same(t *testing.T, read, made topology.Topology, checksum uint32) {
	t.Helper()
	if back, _ := reread(t, made); !reflect.DeepEqual(read, made) || !reflect.DeepEqual(back, made) {
		t.Errorf("the file gives %#v\nGo gives %#v\nwhich reads back as %#v", read, made, back)
	}
	w := build(t, made, units)
	if got := crc32.ChecksumIEEE(fmt.Append(nil, backend.Dense(w).Values)); got != checksum {
		t.Errorf("the draw has checksum %#08x, want %#08x", got, checksum)
	}
	clear(w.Values)
	modeltest.Near(t, "the draw after a change to the last", build(t, made, units), build(t, read, units), 0)
}

func scalesTo(t *testing.T, pattern topology.Topology, want, tol float64, opts ...reservoir.Option) {
	t.Helper()
	model, err := cell(pattern, units, opts...)
	modeltest.Check(t, err)
	near(t, "the radius", radius(t, model.Param("h.recurrent")), want, tol*want)
}

func TestEveryKind(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			same(t, parse(t, `"`+k.name+`"`), k.pattern, k.checksum)
			scalesTo(t, k.pattern, k.radius, 1e-6)
			if k.radius > 0 {
				scalesTo(t, k.pattern, 1.3, 1e-6, reservoir.Radius(1.3))
			}
			if s := k.pattern.String(); s == "" || len([]rune(s)) > 45 || strings.Contains(s, "%") {
				t.Errorf("it is described as %q", s)
			}
		})
	}
	for _, v := range variants {
		t.Run(v.pattern.String(), func(t *testing.T) {
			same(t, parse(t, v.settings), v.pattern, v.checksum)
			scalesTo(t, v.pattern, 0.7, 1e-6, reservoir.Radius(0.7))
		})
	}
}

func TestOwnScale(t *testing.T) {
	scalesTo(t, topology.FastSpectralInitialization(0.3), 0.3, 0.15)
	scalesTo(t, parse(t, `"fast_spectral_initialization"`), 0.9, 1e-6)
	_, err := cell(topology.Zeros(), units, reservoir.Radius(0.9))
	refused(t, err, "cannot be scaled to 0.9")
}

// Whatever passes Check must build, down to one unit.
func TestFewUnits(t *testing.T) {
	for _, k := range kinds {
		for n := 1; n <= 10; n++ {
			if k.pattern.Check(n) == nil {
				near(t, k.name+": the number of rows", float64(build(t, k.pattern, n).Rows), float64(n), 0)
			}
		}
	}
}

func TestRanges(t *testing.T) {
	const many = 1 << 24
	for _, c := range []struct {
		settings string
		units    int
		want     string
	}{
		{`"diagonals","links":0`, 9, "links must be at least 1, not 0"},
		{`"erdos_renyi","p":-0.1`, 9, "p must be in [0, 1]"},
		{`"connected_erdos_renyi","p":1.1`, 9, "p must be in [0, 1]"},
		{`"connected_erdos_renyi","p":0.24`, 9, "p must be at least ln(N)/N = 0.244"},
		{`"random","density":1.1`, 9, "density must be in [0, 1]"},
		{`"regular","k":9`, 9, "k must be in [0, 8] for 9 units"},
		{`"regular","k":-1`, 9, "k must be in"},
		{`"watts_strogatz"`, 6, "k must be in [0, 5]"},
		{`"connected_watts_strogatz","p":2`, 9, "p must be in"},
		{`"newman_watts_strogatz","k":-2`, 9, "k must be in"},
		{`"barabasi_albert","m":0`, 9, "m must be in [1, 8]"},
		{`"barabasi_albert","m":9`, 9, "m must be in [1, 8]"},
		{`"kleinberg_small_world"`, 10, "units must be a square, such as 9 or 16"},
		{`"kleinberg_small_world","k":-1`, 9, "k must be at least 0"},
		{`"kleinberg_small_world","q":1e3`, 9, "q must be in"},
		{`"kleinberg_small_world","beta":-1e3`, 9, "beta must be in"},
		{`"multi_cycle"`, 10, "k must be a divisor of the 10 units"},
		{`"multi_cycle","k":0`, 10, "k must be a divisor"},
		{`"ring_chord"`, 2, "units must be at least 3"},
		{`"ring_chord","lags":[]`, 9, "lags is empty"},
		{`"ring_chord","lags":[1,5]`, 9, "lags must be in [1, 4]"},
		{`"ring_chord","lags":[0]`, 9, "lags must be in [1, 4]"},
		{`"ring_chord","decay":0`, 9, "decay must be in (0, 1]"},
		{`"simple_cycle_jumps","jump":0`, 9, "jump must be at least 1"},
		{`"dendrocycle"`, 1, "units must be at least 2"},
		{`"dendrocycle","c":-0.1`, 9, "c must be in [0, 1]"},
		{`"dendrocycle","d":-0.1`, 9, "d must be in [0, 1]"},
		{`"dendrocycle","d":0.6`, 9, "c + d must be at most 1"},
		{`"dendrocycle","lags":[3]`, 10, "lags must be in [1, 2] on a ring of 5 units"},
		{`"chord_dendrocycle","c":0`, 9, "c must be in (0, 1]"},
		{`"spectral_cascade"`, 9, "such as 6 or 10"},
		{`"spectral_cascade","r":-1`, 10, "r must be finite and at least 0"},
		{`"fast_spectral_initialization","r":-1`, 9, "r must be finite and at least 0"},

		{`"sparse","links":100`, many, "lower units or links"},
		{`"diagonals","links":100`, many, "lower units or links"},
		{`"erdos_renyi"`, many, "lower units or p"},
		{`"random"`, many, "lower units or density"},
		{`"regular","k":100`, many, "lower units or k"},
		{`"watts_strogatz","k":100`, many, "lower units or k"},
		{`"newman_watts_strogatz","k":60,"p":1`, many, "lower units or k"},
		{`"barabasi_albert","m":40`, many, "lower units or m"},
		{`"kleinberg_small_world","k":40`, many, "lower units or k"},
		{`"dendrocycle"`, many, "lower units, or raise c or d"},
		{`"spectral_cascade"`, 5000 * 5001 / 2, "lower units"},
		{`"complete"`, many, "lower units"},
		{`"orthogonal"`, many, "lower units"},
		{`"fast_spectral_initialization"`, many, "lower units"},
	} {
		_, err := cell(parse(t, c.settings), c.units)
		kind, _, _ := strings.Cut(c.settings, ",")
		for _, want := range []string{`node "h"`, "topology " + kind, c.want} {
			refused(t, err, want)
		}
	}

	nan := math.NaN()
	for want, pattern := range map[string]topology.Topology{
		"density must be":                   topology.Random(nan),
		"weight must be finite":             topology.MultiCycle(3, nan),
		"w must be finite":                  topology.RingChord(math.Inf(1), 1),
		"rc must be finite":                 topology.SimpleCycleJumps(1, nan, 1),
		"rl must be finite":                 topology.SimpleCycleJumps(1, 1, nan),
		"core_weight must be finite":        topology.Dendrocycle(0.5, 0, topology.GroupWeights(nan, 1, 1)),
		"dendritic_weight must be finite":   topology.Dendrocycle(0.5, 0, topology.GroupWeights(1, nan, 1)),
		"quiescent_weight must be finite":   topology.Dendrocycle(0.5, 0, topology.GroupWeights(1, 1, nan)),
		"gain must be finite":               topology.Orthogonal(nan),
		"does not take the option Directed": topology.Complete(on, loops),
		"does not take the option Weighted": topology.ConnectedErdosRenyi(1, topology.Weighted(2)),
	} {
		refused(t, pattern.Check(units), want)
	}
	_, err := decode(`"complete","directed":true`)
	refused(t, err, `unknown key "directed"`)
}

func TestSparseKindsTakeMemoryForTheirLinks(t *testing.T) {
	const n = 100 * 100
	for _, pattern := range []topology.Topology{
		topology.Diagonals(4), topology.Random(4.0 / n), topology.Regular(4), topology.ConnectedWattsStrogatz(4, 0.1),
		topology.NewmanWattsStrogatz(4, 0.1), topology.BarabasiAlbert(2), topology.KleinbergSmallWorld(2, 1),
		topology.MultiCycle(4, 1), topology.RingChord(0.5, 1), topology.SimpleCycleJumps(7, 1, 1), topology.Dendrocycle(0.8, 0.2),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		links := len(build(t, pattern, n).Values)
		runtime.ReadMemStats(&after)
		near(t, pattern.String()+": bytes for each link", float64(after.TotalAlloc-before.TotalAlloc)/float64(links), 0, 150)
	}
}

func TestHundredThousandUnitsAreScaledAndRun(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a second")
	}
	const n = 100_000
	model, err := cell(topology.BarabasiAlbert(5), n, reservoir.Activate(reservoir.Identity), reservoir.Bias(false))
	modeltest.Check(t, err)
	// W is symmetric, so the response to an impulse comes to shrink by its radius.
	const steps = 60
	impulse := mat.NewVecDense(steps, nil)
	impulse.SetVec(0, 1)
	out, err := model.Run(t.Context(), compile.Data{"u": impulse})
	modeltest.Check(t, err)
	size := func(step int) float64 { return floats.Norm(mat.Row(nil, step, out["h"]), 2) }
	near(t, "the rate of decay", size(steps-1)/size(steps-2), 0.9, 0.009)
}

func BenchmarkBuild(b *testing.B) {
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) {
			const n = 1225
			if k.pattern.Check(n) != nil {
				b.Skip("the defaults do not suit this size")
			}
			for b.Loop() {
				_, err := k.pattern.Build(n, 0)
				modeltest.Check(b, err)
			}
		})
	}
}
