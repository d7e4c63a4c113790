package bench

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir/topology"
)

// liveBytes collects twice, which empties the pools.
func liveBytes() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// weigh is time, and also reports the most memory that the job holds after a
// chunk: its results, but not its data or the model.
func (j job) weigh(b *testing.B, model *compile.Model) {
	j.time(b, model)
	before, peak := liveBytes(), int64(0)
	modeltest.Check(b, j(with(b, model, compile.Progress(func(compile.Status) { peak = max(peak, liveBytes()-before) }))))
	b.ReportMetric(float64(peak)/1e6, "held-MB")
}

// Ten times the size should take ten times as long, in the same memory.
func BenchmarkGrowth(b *testing.B) {
	usual := workload{units: 500, topology: topology.Sparse(10), leak: 1}
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", n), func(b *testing.B) { fit(b, n).weigh(b, usual.build(b)) })
	}
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("horizon=", n), func(b *testing.B) { forecast(b, n).weigh(b, fitted(b, usual.build(b))) })
	}
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprint("links=", n), func(b *testing.B) {
			forecast(b, horizon).weigh(b, fitted(b, workload{units: 1000, topology: topology.Sparse(n), leak: 1}.build(b)))
		})
	}
}
