// Program draws a graph, as a user's would.
package main

import (
	"io"
	"log"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/viz"
	"github.com/echodag/echodag/viz/internal/cache/testdata/program/early"
)

func main() {
	g := graph.New()
	g.Output(g.Input("u", 1))
	if err := viz.SVG(io.Discard, g); err != nil {
		log.Fatal(err)
	}
	early.PrintTemp()
}
