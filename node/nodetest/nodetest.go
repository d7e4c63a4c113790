// Package nodetest checks implementations of [node.Kind].
package nodetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// Check puts a kind, with sources of the given widths, through all that a model
// may ask of it, and returns the first fault. Its message starts with the name
// of the check:
//
//   - trace: Step describes the same step every time.
//   - sources: one source more or fewer is used or refused, without a panic.
//   - describe: a [node.Describer] names its settings and gives them values.
//   - seed: one seed gives the same weights every time.
//   - fit: a [node.Learner] fits alike every time, in any chunks and on any
//     device, ignores rows of no weight, and stops when it is cancelled.
//   - run: the device agrees with plain loops, chunks with the whole sequence,
//     and float32 with float64.
//   - session: single steps agree with a run.
//   - graph file, model file: both read back and give the same bits.
//   - forecast: a closed loop agrees with a run on the rows that it fed back,
//     and a batch with its members.
//   - gradient: those of the sources and parameters match finite differences.
//
// Keep the kind small: tens of columns, not thousands.
func Check(ctx context.Context, kind node.Kind, widths []int, opts ...Option) error {
	s := &subject{kind: kind, widths: widths, options: options{device: cpu.New(), low: -1, high: 1}, rng: rand.New(rand.NewPCG(1, 2))}
	safely.Apply(&s.options, opts)
	for _, check := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"trace", s.checkTrace}, {"sources", s.checkSources}, {"describe", s.checkDescribe},
		{"seed", s.checkSeed}, {"fit", s.checkFit}, {"run", s.checkRun}, {"session", s.checkSession},
		{"graph file", s.checkGraphFile}, {"model file", s.checkModelFile},
		{"forecast", s.checkForecast}, {"gradient", s.checkGradient},
	} {
		if err := safely.Do(func() error { return check.run(ctx) }); err != nil {
			return fmt.Errorf("%s: %w", check.name, err)
		}
	}
	return nil
}

// An Option changes how [Check] works.
type Option func(*options)

type options struct {
	defaults  node.Kind
	device    backend.Device
	low, high float64
}

// Defaults gives the value with which files are decoded, as it is passed to
// echodag.Load. Without it that is the zero value of the kind's type, which
// suits a kind whose settings are all in its JSON form.
func Defaults(kind node.Kind) Option { return func(o *options) { o.defaults = kind } }

// Domain keeps the sources between low and high. The default is −1 and 1.
func Domain(low, high float64) Option { return func(o *options) { o.low, o.high = low, high } }

// Device sets the device that is compared with plain loops. The default is the CPU.
func Device(dev backend.Device) Option { return func(o *options) { o.device = dev } }

// The greatest differences, relative to the largest value or to 1.
const (
	sameBits     = 0
	sameSum      = 1e-10 // the same arithmetic in another order
	sameFit      = 1e-5  // an iterative solver stops within its own tolerance
	sameInSingle = 1e-3
	sameSlope    = 1e-5
)

const (
	name = "subject" // of the node
	rows = 24        // of a run
)

// A subject is a kind under test. Each check may use what those before it have set.
type subject struct {
	options
	kind   node.Kind
	widths []int
	rng    *rand.Rand

	graph   *graph.Graph
	example compile.Example // that a Learner is fitted to
	model   *compile.Model
	data    compile.Data
	want    compile.Results // of the model on the data
}

func source(i int) string { return "source" + strconv.Itoa(i) }

// wire returns the node in a closed loop. Output 0 feeds source 0, and the
// others are the node's.
func (s *subject) wire() *graph.Graph {
	g := graph.New(graph.Scale(series.Unscaled), graph.Washout(2))
	var in []graph.Value
	for i, width := range s.widths {
		in = append(in, g.Input(source(i), width))
	}
	out := []graph.Value{g.Add(name, s.kind, in...)}
	if whole, nodes := out[0], g.Nodes(); len(nodes) > 0 && len(nodes[0].Out) > 1 {
		out = make([]graph.Value, len(nodes[0].Out))
		for i := range out {
			out[i] = whole.Part(i)
		}
	}
	g.Output(g.Add(loop{}.Name(), loop{s.widths[0], s.low, s.high}, out...))
	g.Output(out...)
	return g
}

// kinds returns what the files of the graph are decoded with.
func (s *subject) kinds() []node.Kind {
	if s.defaults != nil {
		return []node.Kind{s.defaults, loop{}}
	}
	t := reflect.TypeOf(s.kind)
	zero := reflect.Zero(t)
	if t.Kind() == reflect.Pointer {
		zero = reflect.New(t.Elem())
	}
	return []node.Kind{zero.Interface().(node.Kind), loop{}}
}

// A loop mixes its sources into values of the domain, gently enough that
// rounding errors do not grow.
type loop struct {
	Width     int
	Low, High float64
}

func (loop) Name() string { return "nodetest_loop" }

func (l loop) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	x := b.Concat(in...)
	w := node.Param{Name: "weights", Rows: l.Width, Cols: x.Width(), Init: func(seed node.Seed) (*backend.Matrix, error) {
		size := 1 / float64(x.Width())
		return backend.Dense(uniform(seed.Stream("weights"), l.Width, x.Width(), -size, size)), nil
	}}
	low := b.Constant(slices.Repeat([]float64{l.Low}, l.Width))
	return []node.Value{b.Add(low, b.Scale(l.High-l.Low, b.Apply(backend.Sigmoid, b.Product(w, x))))}, nil
}

func uniform(rng *rand.Rand, rows, cols int, low, high float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return low + (high-low)*rng.Float64() }, m)
	return m
}

// draw returns n rows for each source.
func (s *subject) draw(n int) compile.Data {
	data := compile.Data{}
	for i, width := range s.widths {
		data[source(i)] = uniform(s.rng, n, width, s.low, s.high)
	}
	return data
}

// compare reports results that differ by more than tol.
func (s *subject) compare(what string, got, want compile.Results, tol float64) error {
	var errs []error
	for _, output := range s.graph.Outputs()[1:] {
		var diff mat.Dense
		diff.Sub(got[output], want[output])
		gap := max(mat.Max(&diff), -mat.Min(&diff)) / max(1, mat.Max(want[output]), -mat.Min(want[output]))
		if gap > tol || math.IsNaN(mat.Sum(&diff)) {
			errs = append(errs, fmt.Errorf("%s, %q differs by %.3g of its size", what, output, gap))
		}
	}
	return errors.Join(errs...)
}

// agrees reports a model that does not run as the subject's own does.
func (s *subject) agrees(ctx context.Context, what string, tol float64, build func() (*compile.Model, error)) error {
	model, err := build()
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	got, err := model.Run(ctx, s.data)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return s.compare(what, got, s.want, tol)
}
