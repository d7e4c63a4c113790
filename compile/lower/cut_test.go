package lower_test

import (
	"strings"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/node/nodetest"
)

// taps is a line of delays, joined with a late copy of its own sigmoid, which
// no line can hold.
type taps struct{}

func (taps) Name() string { return "taps" }

func (taps) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	line := []node.Value{b.Concat(in...)}
	for i := range 6 {
		line = append(line, b.Delay(line[i], 1+i%2))
	}
	window := b.Concat(line...)
	return []node.Value{b.Concat(window, b.Delay(b.Apply(backend.Sigmoid, window), 1))}, nil
}

func TestALineOfDelaysIsOneScan(t *testing.T) {
	g := graph.New()
	g.Output(g.Add("taps", taps{}, g.Input("u", 2)))
	model, err := compile.Graph(g)
	modeltest.Check(t, err)
	run, _, err := model.Lowered()
	modeltest.Check(t, err)
	if n := strings.Count(run, "scan["); n != 2 {
		t.Errorf("%d scans, want one for each line:\n%s", n, run)
	}
	modeltest.Check(t, nodetest.Check(t.Context(), taps{}, []int{2}))
}
