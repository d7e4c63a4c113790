// Custom defines a cell and a transform of its own, in kinds.go. It draws a
// graph of them, fits it, saves and loads the model, and forecasts the Lorenz-63
// system.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series/metric"
	"github.com/echodag/echodag/series/system"
	"github.com/echodag/echodag/viz"
)

const rows, horizon = 2000, 100

func main() {
	dir := flag.String("dir", ".", "where to write custom.svg and custom.safetensors")
	flag.Parse()
	log.SetFlags(0)
	score, err := run(context.Background(), filepath.Join(*dir, "custom"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("NRMSE of the loaded model over %d steps: %.1e\n", horizon, score)
}

func run(ctx context.Context, stem string) (nrmse float64, err error) {
	g := graph.New()
	h := g.Add("h", Ring{Units: 100, Gain: 0.3}, g.Input("x", 3))
	g.Output(g.Add("next", readout.Auto(3), g.Add("bent", Swish{}, h)))
	var picture bytes.Buffer
	if err := viz.SVG(&picture, g); err != nil {
		return 0, err
	}
	if err := os.WriteFile(stem+".svg", picture.Bytes(), 0o666); err != nil {
		return 0, err
	}

	data, err := system.Lorenz(rows + horizon)
	if err != nil {
		return 0, err
	}
	model, err := compile.Graph(g)
	if err != nil {
		return 0, err
	}
	if model, err = model.Fit(ctx, data.Slice(0, rows, 0, 3)); err != nil {
		return 0, err
	}
	if err := model.Save(stem + ".safetensors"); err != nil {
		return 0, err
	}

	file, err := os.ReadFile(stem + ".safetensors")
	if err != nil {
		return 0, err
	}
	loaded, err := echodag.Load(bytes.NewReader(file), Ring{}, Swish{})
	if err != nil {
		return 0, err
	}
	forecast, err := loaded.Forecast(ctx, horizon)
	if err != nil {
		return 0, err
	}
	return metric.NRMSE(forecast, data.Slice(rows, rows+horizon, 0, 3))
}
