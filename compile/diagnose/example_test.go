package diagnose_test

import (
	"context"
	"fmt"
	"log"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/diagnose"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/series/system"
)

func Example() {
	ctx := context.Background()
	g := graph.New()
	taps := g.Add("taps", reservoir.NGRC(reservoir.Taps(2)), g.Input("x", 1))
	g.Output(g.Add("next", readout.Auto(1), taps))
	model, err := compile.Graph(g)
	if err != nil {
		log.Fatal(err)
	}
	henon, err := system.Henon(500)
	if err != nil {
		log.Fatal(err)
	}
	x := henon.ColView(0)
	if model, err = model.Fit(ctx, x); err != nil {
		log.Fatal(err)
	}

	memory, err := diagnose.MemoryCapacity(ctx, model, diagnose.Delays(5))
	if err != nil {
		log.Fatal(err)
	}
	echoes, err := diagnose.EchoStateIndex(ctx, model, []compile.Data{{"x": x}}, diagnose.Window(100))
	if err != nil {
		log.Fatal(err)
	}
	exponent, err := diagnose.Lyapunov(ctx, model, 1, diagnose.Steps(3000))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("capacity %.1f, index %.1f, exponent %.1f\n", memory.Total, echoes["taps"].Index, exponent.Value)
	// Output: capacity 1.0, index 0.0, exponent 0.4
}
