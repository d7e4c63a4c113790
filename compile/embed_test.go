package compile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series"
)

func inputNode(g *G.ExprGraph, name string, x mat.Matrix) *G.Node {
	return G.NodeFromAny(g, tensor.FromMat64(mat.DenseCopyOf(x)), G.WithName(name))
}

func matrixOf(v G.Value) *mat.Dense {
	t := v.(*tensor.Dense)
	return mat.NewDense(t.Shape()[0], t.Size()/t.Shape()[0], slices.Clone(t.Float64s()))
}

func embedded(t *testing.T, model *compile.Model, g *G.ExprGraph, batch int) *compile.Embedding {
	t.Helper()
	e, err := model.Embed(g, batch)
	check(t, err)
	t.Cleanup(e.Free)
	return e
}

func runAll(t *testing.T, vm G.VM) {
	t.Helper()
	vm.Reset()
	check(t, vm.RunAll())
}

// trainableESN is a fitted model of the given width, with scaling.
func trainableESN(t *testing.T, rng *rand.Rand, width, units int, opts ...compile.Option) *compile.Model {
	g := pipeline(width, nil, reservoir.ESN(units, reservoir.Leak(0.7), reservoir.Trainable(true)), readout.Ridge(width, readout.Alpha(1), readout.Trainable(true)))
	data := modeltest.Noise(rng, 30, width)
	data.Apply(func(_, j int, v float64) float64 { return 1 + v*float64(2+j) }, data)
	return fitted(t, compiled(t, g, opts...), data)
}

func TestEmbeddedRunsAgreeWithRunAndForecast(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	model, g := trainableESN(t, rng, 2, 12), G.NewGraph()
	e, u := embedded(t, model, g, 3), modeltest.Noise(rng, 5*3, 2)
	// The data is a transposed view, which Gorgonia's own ops misread.
	view := tensor.FromMat64(mat.DenseCopyOf(u.T()))
	check(t, view.T())
	past, state, err := e.Run(5, compile.Nodes{"u": G.NodeFromAny(g, view, G.WithName("u"))}, nil)
	check(t, err)
	future, _, err := e.Run(4, nil, state)
	check(t, err)
	runAll(t, G.NewTapeMachine(g))
	member := func(x *mat.Dense, b int) mat.Matrix {
		return mat.NewDense(x.RawMatrix().Rows/3, 3*2, x.RawMatrix().Data).Slice(0, x.RawMatrix().Rows/3, 2*b, 2*b+2)
	}
	for b := range 3 {
		near(t, "the run", member(matrixOf(past["y"].Value()), b), outputOf(t, model, member(u, b)), 1e-13)
		want := forecast(t, model, 5, compile.History(compile.Data{"u": member(u, b)}))
		near(t, "the closed loop", member(matrixOf(future["y"].Value()), b), want.Slice(1, 5, 0, 2), 1e-13)
	}
}

func TestEmbeddedGradientsMatchFiniteDifferences(t *testing.T) {
	for _, c := range []struct{ steps, batch, width, units int }{{4, 3, 2, 30}, {1, 2, 2, 3}, {3, 1, 2, 3}, {2, 2, 1, 1}, {1, 1, 1, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rng, g := rand.New(rand.NewPCG(3, 4)), G.NewGraph()
			e := embedded(t, trainableESN(t, rng, c.width, c.units, compile.Device(new(backendtest.Reference))), g, c.batch)
			x, front := inputNode(g, "x", modeltest.Noise(rng, c.steps*c.batch, c.width)), inputNode(g, "front", modeltest.Noise(rng, c.steps*c.batch, c.width))
			past, state, err := e.Run(c.steps, compile.Nodes{"u": G.Must(G.Tanh(G.Must(G.HadamardProd(x, front))))}, nil)
			check(t, err)
			future, _, err := e.Run(c.steps, nil, state)
			check(t, err)
			loss := G.Must(G.Sum(G.Must(G.Square(G.Must(G.Sub(G.Must(G.Tanh(past["y"])), future["y"]))))))
			var value G.Value
			G.Read(loss, &value)
			wrt := append(e.Learnables(), front)
			grads, err := G.Grad(loss, wrt...)
			check(t, err)
			check(t, e.Check())
			vm := G.NewTapeMachine(g)
			for i, n := range wrt {
				runAll(t, vm)
				values := n.Value().(*tensor.Dense).Float64s()
				direction := modeltest.Noise(rng, 1, len(values)).RawRowView(0)
				got := floats.Dot(grads[i].Value().(*tensor.Dense).Float64s(), direction)
				at := func(step float64) float64 {
					floats.AddScaled(values, step, direction)
					runAll(t, vm)
					floats.AddScaled(values, -step, direction)
					return value.Data().(float64)
				}
				if want := (at(1e-6) - at(-1e-6)) / 2e-6; !(math.Abs(got-want) <= 1e-7*max(1, math.Abs(want))) || want == 0 {
					t.Errorf("%s: the gradient gives %v, finite differences %v", n.Name(), got, want)
				}
			}
		})
	}
}

func TestGorgoniasSolverTrainsAnEmbeddingAsTrainDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	u, y := modeltest.Noise(rng, 9, 2), modeltest.Noise(rng, 9, 2)
	for precision, tol := range map[backend.Precision]float64{backend.Float64: 1e-12, backend.Float32: 1e-5} {
		model := compiled(t, pipeline(2, nil, reservoir.ESN(20, reservoir.Trainable(true)), ops.Dense(2, reservoir.Identity)), compile.Precision(precision))
		g, dtype := G.NewGraph(), map[backend.Precision]tensor.Dtype{backend.Float64: tensor.Float64, backend.Float32: tensor.Float32}[precision]
		e := embedded(t, model, g, 1)
		out, _, err := e.Run(9, compile.Nodes{"u": G.NodeFromAny(g, tensor.FromMat64(u, tensor.As(dtype)), G.WithName("u"))}, nil)
		check(t, err)
		target := G.NodeFromAny(g, tensor.FromMat64(y, tensor.As(dtype)), G.WithName("y"))
		_, err = G.Grad(G.Must(G.Mean(G.Must(G.Square(G.Must(G.Sub(out["y"], target)))))), e.Learnables()...)
		check(t, err)
		check(t, e.Check())
		vm, solver := G.NewTapeMachine(g, G.BindDualValues(e.Learnables()...)), G.NewVanillaSolver(G.WithLearnRate(0.1))
		for range 3 {
			runAll(t, vm)
			check(t, solver.Step(G.NodesToValueGrads(e.Learnables())))
		}
		got, err := e.Model()
		check(t, err)
		want, _ := trained(t, model, pairOf(u, y), compile.Optimizer(optim.SGD(0.1, 0)), compile.Epochs(3))
		for _, name := range want.Params() {
			near(t, name, got.Param(name), want.Param(name), tol)
		}
	}
}

func TestAnEmbeddingFreesWhatItTakesFromADevice(t *testing.T) {
	dev, g := new(backendtest.Reference), G.NewGraph()
	model := compiled(t, pipeline(1, nil, ops.Dense(2, reservoir.Tanh)), compile.Device(dev))
	before, e := dev.Live(), embedded(t, model, g, 1)
	inputs := compile.Nodes{"u": inputNode(g, "u", column(1, 2))}
	out, _, err := e.Run(2, inputs, nil)
	check(t, err)
	check(t, second(G.Grad(G.Must(G.Sum(out["y"])), e.Learnables()...)))
	vm := G.NewTapeMachine(g)
	for range 3 {
		runAll(t, vm)
	}
	e.Free()
	_, _, err = e.Run(2, inputs, nil)
	if wantError(t, err, "freed"); dev.Live() > before {
		t.Errorf("%d resources are left on the device", dev.Live()-before)
	}
	runtime.KeepAlive(model)
}

func TestTwoEmbeddingsKeepTheirOwnWeightsAndNoStaleEnding(t *testing.T) {
	model, g := trainableESN(t, rand.New(rand.NewPCG(7, 8)), 1, 3), G.NewGraph()
	changed, untouched := embedded(t, model, g, 1), embedded(t, model, g, 1)
	changed.Learnables()[0].Value().(*tensor.Dense).Float64s()[0]++
	for e, same := range map[*compile.Embedding]bool{changed: false, untouched: true} {
		got, err := e.Model()
		check(t, err)
		got = reloaded(t, got)
		if _, reported := got.Reports()["y"]; reported != same || mat.Equal(outputOf(t, got, column(1)), outputOf(t, model, column(1))) != same {
			t.Errorf("the model should be the same, with its report: %v", same)
		}
		wantError(t, second(got.Forecast(t.Context(), 1)), "nothing to continue")
	}
}

func TestCheckFindsGorgoniasTraps(t *testing.T) {
	model := compiled(t, pipeline(1, nil, ops.Dense(1, reservoir.Tanh)))
	vector := func(g *G.ExprGraph, name string) *G.Node {
		return G.NewVector(g, tensor.Float64, G.WithShape(2), G.WithName(name))
	}
	for want, spoil := range map[string]func(g *G.ExprGraph, y *G.Node, e *compile.Embedding){
		"": func(g *G.ExprGraph, y *G.Node, e *compile.Embedding) { // a bias, as Gorgonia broadcasts it
			bias := inputNode(g, "bias", column(1))
			check(t, second(G.Grad(G.Must(G.Mean(G.Must(G.BroadcastAdd(y, bias, nil, []byte{0})))), append(e.Learnables(), bias)...)))
		},
		"several losses": func(_ *G.ExprGraph, y *G.Node, e *compile.Embedding) {
			check(t, second(G.Grad(G.Must(G.Sum(y)), e.Learnables()...)))
			check(t, second(G.Grad(G.Must(G.Sum(G.Must(G.Square(y)))), e.Learnables()...)))
		},
		"the same hash": func(g *G.ExprGraph, _ *G.Node, _ *compile.Embedding) {
			vector(g, "in162789")
			vector(g, "in379192")
		},
		"a constant of shape (40, 40)": func(g *G.ExprGraph, _ *G.Node, _ *compile.Embedding) {
			g.AddNode(G.NewConstant(tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(40, 40))))
		},
		`a Reshape of "v"`: func(g *G.ExprGraph, y *G.Node, _ *compile.Embedding) {
			G.Must(G.Add(G.Must(G.Reshape(vector(g, "v"), y.Shape())), y))
		},
	} {
		g := G.NewGraph()
		e := embedded(t, model, g, 1)
		out, _, err := e.Run(2, compile.Nodes{"u": inputNode(g, "u", column(1, 2))}, nil)
		check(t, err)
		if spoil(g, out["y"], e); want == "" {
			check(t, e.Check())
		} else {
			wantError(t, e.Check(), want)
		}
	}
}

func TestEmbeddingRefusals(t *testing.T) {
	model, g := compiled(t, pipeline(1, nil, ops.Power(0.5), ops.Dense(2, reservoir.Tanh))), G.NewGraph()
	wantError(t, second(model.Embed(nil, 1)), "graph is nil")
	wantError(t, second(model.Embed(g, 0)), "the batch must be")
	wantError(t, second(compiled(t, linear([]graph.Option{graph.Scale(series.Unscaled)})).Embed(g, 1)), `"y" is not fitted`)
	e, u := embedded(t, model, g, 2), inputNode(g, "u", column(1, 2, 3, -4))
	for want, inputs := range map[string]compile.Nodes{
		`input "u" has no data`:       nil,
		`there is no input named "x"`: {"x": u},
		"is not a node of the":        {"u": inputNode(G.NewGraph(), "u", column(1, 2, 3, 4))},
		"is float32":                  {"u": G.NewMatrix(g, tensor.Float32, G.WithShape(4, 1), G.WithName("narrow"), G.WithInit(G.Zeroes()))},
		"want (4, 1)":                 {"u": inputNode(g, "short", column(1, 2))},
	} {
		_, _, err := e.Run(2, inputs, nil)
		wantError(t, err, want)
	}
	_, _, err := e.Run(2, compile.Nodes{"u": u}, nil)
	check(t, err)
	wantError(t, G.NewTapeMachine(g).RunAll(), "diverged at step 1 of sequence 1")
	check(t, G.Let(u, tensor.FromMat64(column(1, 2, 3, 4))))
	e.Free()
	wantError(t, G.NewTapeMachine(g).RunAll(), "is freed")
}
