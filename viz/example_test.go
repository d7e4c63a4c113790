package viz_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"log"
	"strings"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/viz"
)

func ExampleSVG() {
	g := graph.New()
	h := g.Add("h", reservoir.ESN(300), g.Input("u", 3))
	g.Output(g.Add("next", readout.Ridge(3), h))

	var svg bytes.Buffer // or a file
	if err := viz.SVG(&svg, g); err != nil {
		log.Fatal(err)
	}

	// Labels are text, and each node and edge has a class for style sheets.
	var picture struct {
		Items []struct {
			Class string   `xml:"class,attr"`
			Text  []string `xml:"text"`
		} `xml:"g>g"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &picture); err != nil {
		log.Fatal(err)
	}
	for _, item := range picture.Items {
		fmt.Printf("%s: %s\n", item.Class, strings.TrimSpace(item.Text[0]))
	}
	// Unordered output:
	// node input: u
	// edge: 3
	// node cell: h
	// edge: 300
	// node readout: next
	// edge: 3
	// node output: output
	// edge feedback: 3 (delay 1)
}
