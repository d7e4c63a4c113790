package ops_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/ops"
)

func Example() {
	g := graph.New()
	x := g.Input("x", 10)
	g.Output(g.Add("nlat2", ops.NLAT2(), x), g.Add("nlat3", ops.NLAT3(), x), g.Add("halves", ops.Partition(2, 1), x).Part(0))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(context.Background(), compile.Data{"x": mat.NewDense(1, 10, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9})})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range g.Outputs() {
		fmt.Println(name, out[name].RawRowView(0))
	}
	// Output:
	// nlat2 [0 1 0 3 6 5 20 7 42 9]
	// nlat3 [0 1 3 3 15 5 35 7 63 9]
	// halves.0 [9 0 1 2 3 4 5]
}
