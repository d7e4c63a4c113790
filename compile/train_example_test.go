package compile_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

func ExampleModel_Train() {
	g := graph.New(graph.Washout(10))
	h := g.Add("h", reservoir.ESN(8, reservoir.Radius(0.5), reservoir.Trainable(true)), g.Input("u", 1))
	g.Output(g.Add("next", readout.Ridge(1, readout.Trainable(true)), h))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	series := mat.NewDense(60, 1, nil)
	series.Apply(func(t, _ int, _ float64) float64 { return float64(10 * (1 + t%3)) }, series)

	ctx := context.Background()
	model, _, err = model.Train(ctx, []compile.Example{{Inputs: compile.Data{"u": series}}},
		compile.Optimizer(optim.Adam(0.03)), compile.Epochs(200))
	if err != nil {
		log.Fatal(err)
	}
	future, err := model.Forecast(ctx, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mat.Col(nil, 0, future))
	// Output: [10.0 20.0 30.0 10.0]
}

// Gorgonia trains a gain of its own before the model, and the model's dense layer.
func ExampleModel_Embed() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	g := graph.New()
	g.Output(g.Add("y", ops.Dense(1, reservoir.Identity), g.Add("h", reservoir.ESN(10), g.Input("u", 1))))
	model, err := compile.Graph(g)
	must(err)

	own := gorgonia.NewGraph()
	input := func(name string, values ...float64) *gorgonia.Node {
		return gorgonia.NodeFromAny(own, tensor.FromMat64(mat.NewDense(len(values), 1, values)), gorgonia.WithName(name))
	}
	x, target := input("x", 1, -1, 2, 0), input("target", 0, 1, -1, 2)
	gain := gorgonia.NewScalar(own, tensor.Float64, gorgonia.WithName("gain"), gorgonia.WithValue(0.5))

	embedding, err := model.Embed(own, 1)
	must(err)
	defer embedding.Free()
	out, _, err := embedding.Run(4, compile.Nodes{"u": gorgonia.Must(gorgonia.Mul(x, gain))}, nil)
	must(err)
	loss := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(out["y"], target))))))
	learnables := append(embedding.Learnables(), gain)
	_, err = gorgonia.Grad(loss, learnables...)
	must(err)
	must(embedding.Check())

	vm, solver := gorgonia.NewTapeMachine(own, gorgonia.BindDualValues(learnables...)), gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.05))
	for range 500 {
		vm.Reset()
		must(vm.RunAll())
		must(solver.Step(gorgonia.NodesToValueGrads(learnables)))
	}
	fmt.Println(loss.Value().Data().(float64) < 1e-4)
	// Output: true
}
