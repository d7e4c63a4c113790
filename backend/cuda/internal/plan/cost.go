package plan

import (
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/internal/ints"
)

// The costs here are cycles of a Hopper processor, estimated from the machine
// code. They rank the shapes of a scan and set the length of its pieces.
// BenchmarkShapes in package cuda shows how well they do.

// A cost is the time that work takes a warp by itself, and the time for which
// all its warps together occupy the processor.
type cost struct{ latency, occupancy float64 }

// cycles lets the warps hide most of each other's latency.
func (c cost) cycles() float64 {
	return max(c.latency, c.occupancy) + 0.3*min(c.latency, c.occupancy)
}

// warps returns how many turns the warps of a block take for n threads' work in each crew.
func (s Shape) warps(n int) float64 { return float64(s.Crews * ints.CeilDiv(n, kernel.Warp)) }

// turns returns how many turns one warp takes for it.
func (s Shape) turns(n int) float64 { return float64(ints.CeilDiv(n, s.Crew)) }

// words returns the size of a value in units of 4 bytes.
func (j Job) words() float64 { return float64(j.Precision.Size() / 4) }

// loopCycles is the cost of a step with no instructions.
const loopCycles = 50

// cycles estimates an instruction, except for the work of a product.
func (j Job) cycles(s Shape, op *Op) float64 {
	decode := cost{110, 8 * s.warps(s.Crew)}.cycles()
	switch n := s.share(op); op.Code {
	case kernel.Product:
		return decode
	case kernel.Receive:
		pairs := kernel.MailboxWords(j.Precision, n) / 2
		poll := cost{600 * s.turns(ints.CeilDiv(pairs, kernel.InFlight)), 16 * s.warps(pairs)}
		return decode + 700 + 2*float64(s.Team) + poll.cycles()
	default:
		return decode + cost{200 * s.turns(n), 16 * s.warps(n)}.cycles()
	}
}

// productCycles estimates a product with 2^log lanes on each row.
func (j Job) productCycles(s Shape, terms []term, log int) float64 {
	// A turn is some rounds of loads, then the sum of the lanes and the activation.
	turn := cost{400 + 40*float64(log), 35 + 2*float64(log)}
	if 1<<log > kernel.Warp {
		turn.latency += 150
	}
	// Several rows to a warp, like the columns of a sparse row, collide in the banks of shared memory.
	scatter := 1 + 0.5*float64(max(0, 5-log))
	for _, p := range terms {
		round := cost{130, 4 * (scatter + 1) * j.words()}
		if p.sparse {
			round = cost{180, 4 * (scatter*(1+j.words()) + 3.5)}
		}
		if p.Flags&kernel.Resident == 0 {
			round = cost{round.latency + 400, 3 * round.occupancy}
		}
		rounds := float64(ints.CeilDiv(ints.CeilDiv(p.entries, p.rows), kernel.InFlight<<log))
		turn.latency += 100 + rounds*round.latency
		turn.occupancy += 8 + rounds*max(18, round.occupancy)
	}
	threads := terms[0].rows << log
	return cost{s.turns(threads) * turn.latency, s.warps(threads) * turn.occupancy}.cycles()
}

// StepwiseCycles estimates one step of the batch with launches for each node.
func (j Job) StepwiseCycles() float64 {
	const launch = 12000
	total := 0.0
	for v, n := range j.Nodes {
		if n.Kind != Input && n.Kind != Vector {
			total += launch
		}
		if m := j.Matrices[v]; m != nil {
			entry := 0.25 * float64(j.Batch)
			if !m.Sparse() { // then many sequences share a tile
				entry = min(entry, 0.03*float64(max(64, j.Batch)))
			}
			total += launch + entry*float64(len(m.Values))*j.words()/float64(j.GPU.Processors)
		}
	}
	return total
}
