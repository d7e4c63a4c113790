package bench

import (
	"testing"

	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/reservoir/topology"
)

func BenchmarkStep(b *testing.B) {
	each(b, func(b *testing.B, w workload) {
		s, data := fitted(b, w.build(b)).NewSession(), lorenz(b, rows)
		defer s.Close()
		next := make([]float64, 3)
		modeltest.Check(b, s.Step(next, data.RawRowView(0)))
		b.ReportAllocs()
		for i := 1; b.Loop(); i++ {
			if err := s.Step(next, data.RawRowView(i%rows)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// With a session on every core, a model that may use threads should be no
// slower than one that may not.
func BenchmarkBusySessions(b *testing.B) {
	model := fitted(b, workload{units: 1000, topology: topology.ErdosRenyi(0.1), leak: 0.3}.build(b))
	history := compile.Data{"u": lorenz(b, washout)}
	for name, dev := range map[string]*cpu.Device{"one thread": cpu.New(cpu.Threads(1)), "default": cpu.New()} {
		model := with(b, model, compile.Device(dev))
		b.Run(name, func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				s := model.NewSession()
				defer s.Close()
				for pb.Next() {
					_, err := s.Run(b.Context(), history)
					if err == nil {
						_, err = s.Forecast(b.Context(), 500)
					}
					if err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
