package bench

import (
	"fmt"
	"math"
	"testing"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

// chain is a lag window as a user might write it, with an op for each tap.
type chain struct {
	Taps int `json:"taps"`
}

func (chain) Name() string { return "chain" }

func (c chain) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	taps := []node.Value{b.Gather(in[0], []int{0})}
	for len(taps) < c.Taps {
		taps = append(taps, b.Delay(taps[len(taps)-1], 1))
	}
	return []node.Value{b.Concat(taps...)}, nil
}

func inSeries(kinds ...node.Kind) features {
	return func(g *graph.Graph, x graph.Value) graph.Value {
		for i, kind := range kinds {
			x = g.Add(fmt.Sprint("n", i), kind, x)
		}
		return x
	}
}

func sideBySide(n int, kind node.Kind) features {
	return func(g *graph.Graph, u graph.Value) graph.Value {
		var all []graph.Value
		for i := range n {
			all = append(all, g.Add(fmt.Sprint("n", i), kind, u))
		}
		return g.Add("all", ops.Concatenate(), all...)
	}
}

// Graphs that take other paths through the back end than the workloads do.
func BenchmarkGraphs(b *testing.B) {
	const slow = 0.01 // a leak that outlasts the data
	for _, c := range []struct {
		name     string
		features features
	}{
		{"diagonals", inSeries(reservoir.ESN(1000, reservoir.Topology(topology.Diagonals(100)), reservoir.Leak(0.3)))},
		{"long memory", inSeries(reservoir.ESN(1000, reservoir.Topology(topology.Sparse(100)), reservoir.Leak(slow)))},
		{"eight reservoirs", sideBySide(8, reservoir.ESN(120))},
		{"eight long memories", sideBySide(8, reservoir.ESN(120, reservoir.Leak(slow)))},
		{"lag window", inSeries(reservoir.NGRC(reservoir.Taps(100), reservoir.Degree(1)))},
		{"chain of delays", inSeries(chain{300})},
		{"fractional power", inSeries(reservoir.ESN(300), ops.Power(1.5, ops.Signed(true)))},
	} {
		b.Run(c.name+"/fit", func(b *testing.B) { fit(b, rows).time(b, network(b, c.features)) })
		b.Run(c.name+"/forecast", func(b *testing.B) {
			forecast(b, horizon).time(b, with(b, fitted(b, network(b, c.features)), compile.Bound(math.Inf(1))))
		})
	}
}
