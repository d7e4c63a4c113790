package plan

import "github.com/echodag/echodag/backend/cuda/internal/kernel"

// Costs in cycles of one processor.
const (
	instructionCycles = 80
	warpCycles        = 6
	turnCycles        = 60
	exchangeCycles    = 1200
	launchCycles      = 8000
)

func (j Job) cycles(s *Scan, products []product) float64 {
	words := float64(j.Precision.Size() / 4)
	warps := float64(s.Crews * s.Crew / kernel.Warp)
	total := float64(instructionCycles)
	for i := s.Setup; i < len(s.Ops); i++ {
		op := &s.Ops[i]
		total += instructionCycles + warpCycles*warps
		n := s.share(op)
		switch op.Code {
		case kernel.Product:
		case kernel.Receive:
			total += exchangeCycles + 500*float64(kernel.CeilDiv(n*int(words), 8*s.Crew)-1) + float64(n*s.Crews)*words/5
		default:
			total += float64(kernel.CeilDiv(n, s.Crew))*turnCycles + float64(n*s.Crews)/10
		}
	}
	for _, p := range products {
		turns := kernel.CeilDiv(p.rows<<p.LogLanes, s.Crew)
		loads := kernel.CeilDiv(kernel.CeilDiv(p.entries, p.rows), kernel.InFlight<<p.LogLanes)
		load, entry := 100.0, 0.1*words
		if p.sparse {
			entry *= 2
		}
		if p.Flags&kernel.Resident == 0 {
			load, entry = 400, entry*2
		}
		total += float64(turns)*(100+30*float64(p.LogLanes)+float64(loads)*load) + float64(p.entries*s.Crews)*entry
	}
	return total * float64(kernel.CeilDiv(kernel.CeilDiv(j.Batch, s.Crews)*s.Team, j.GPU.Processors/s.Team*s.Team))
}

// StepwiseCycles estimates one step of the batch with a launch for each node.
func (j Job) StepwiseCycles() float64 {
	total := 0.0
	for v, n := range j.Nodes {
		if n.Kind != Input && n.Kind != Vector {
			total += launchCycles
		}
		if m := j.Matrices[v]; m != nil {
			each := 0.25 * float64(j.Batch)
			if !m.Sparse() {
				each = min(each, 0.03*float64(max(64, j.Batch)))
			}
			total += each * float64(len(m.Values)*j.Precision.Size()/4) / float64(j.GPU.Processors)
		}
	}
	return total
}
