package node_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// Smooth is h ← (1−Rate)·h + Rate·x.
type Smooth struct {
	Rate float64 `json:"rate"`
}

func (Smooth) Name() string { return "smooth" }

func (s Smooth) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 {
		return nil, errors.New("it reads one source")
	}
	h := b.State(in[0].Width(), func(h node.Value) node.Value {
		return b.Add(b.Scale(1-s.Rate, h), b.Scale(s.Rate, in[0]))
	})
	return []node.Value{h}, nil
}

func ExampleKind() {
	g := graph.New()
	g.Output(g.Add("h", Smooth{Rate: 0.5}, g.Input("x", 1)))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(context.Background(), compile.Data{"x": mat.NewVecDense(3, []float64{8, 8, 8})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Col(nil, 0, out["h"]))
	// Output: [4 6 7]
}
