package cpu

import (
	"fmt"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
)

var workloads = []struct {
	name    string
	units   int
	density float64
}{{"standard", 1000, 0.1}, {"sparse", 2000, 0.005}, {"dense", 500, 1}, {"small", 100, 0.1}}

// closedLoop is a forecast that stores only the readout.
func closedLoop(steps, batch, units int, density float64) *backendtest.Case {
	c := backendtest.NewCase(1, steps, batch).Reservoir(units, density, true)
	c.Program.Outputs = c.Program.Outputs[:1]
	return c
}

func BenchmarkScan(b *testing.B) {
	for _, w := range workloads {
		for _, size := range [][2]int{{1, 1}, {500, 1}, {20, 32}} {
			for _, p := range precisions {
				for _, threads := range []int{1, 2} {
					b.Run(fmt.Sprintf("%s/%dx%d/%v/threads=%d", w.name, size[0], size[1], p, threads), func(b *testing.B) {
						exe, call := load(New(Threads(threads)), p, closedLoop(size[0], size[1], w.units, w.density))
						must(0, exe.Run(b.Context(), call))
						for b.Loop() {
							must(0, exe.Run(b.Context(), call))
						}
						b.ReportMetric(float64(b.Elapsed())/float64(b.N*size[0]*size[1]), "ns/row")
					})
				}
			}
		}
	}
}

// With a caller on every core, threads must cost nothing.
func BenchmarkConcurrentScans(b *testing.B) {
	c := closedLoop(200, 1, 1000, 0.1)
	for name, d := range map[string]*Device{"one thread": New(Threads(1)), "default": New()} {
		b.Run(name, func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				exe, call := load(d, backend.Float64, c)
				for pb.Next() {
					must(0, exe.Run(b.Context(), call))
				}
			})
		})
	}
}
