package plan

import (
	"math"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

const (
	// The probe takes 1/probeShare of the time of a scan at most, which is all
	// that a program loses if it never forgets.
	probeShare = 16

	// leastGain is how many times as fast lanes must promise to be.
	leastGain = 2

	// The host's work, in the GPU's cycles: to start a scan and wait for its
	// state, and to copy and compare one number of a lane's state.
	syncCycles, compareCycles = 6e4, 12
)

// StateSize returns how many numbers the delays hold for one sequence.
func (s *Step) StateSize() (size int) {
	for _, n := range s.Nodes {
		size += n.Lag * n.Width
	}
	return size
}

// seamCycles estimates what the host does for each lane.
func (j Job) seamCycles() float64 { return compareCycles * float64(j.Batch*j.StateSize()) }

// Probe returns the steps of each leg of the probe that comes before lanes. The
// twin joins after the first. There are none if the job has no input to follow
// or fills the GPU as it is, or if its scan s of so many steps is too short.
func (j Job) Probe(s *Scan, steps int) []int {
	driven, shortest := false, 32
	for _, n := range j.Nodes {
		// A state cannot agree sooner than its longest delay.
		driven, shortest = driven || n.Kind == Input, max(shortest, n.Lag)
	}
	if !driven || leastGain*j.Batch > j.GPU.Processors {
		return nil
	}
	// In steps: what the twin may take, and what each of its legs adds to that.
	budget, overhead := steps/probeShare, int(2*(syncCycles+j.seamCycles())/s.Cycles)
	legs := []int{shortest}
	for leg := shortest; budget-overhead >= shortest; leg *= 2 {
		if budget -= overhead; budget < 2*leg+overhead { // what would be left is too little for another
			leg = budget
		}
		legs, budget = append(legs, leg), budget-leg
	}
	if len(legs) == 1 {
		return nil
	}
	return legs
}

// Crowded returns the scans that could run the job in lanes.
func (j Job) Crowded() []*Scan {
	j.Batch = kernel.MaxThreads / kernel.Warp // as many as a block can have
	return j.Scans()
}

// Lanes returns the fastest of the crowded scans for so many steps, with its
// number of lanes, or nil if none gains enough on the scan alone.
func (j Job) Lanes(crowded []*Scan, alone *Scan, steps, warmUp int) (best *Scan, count int) {
	least := float64(steps) * alone.Cycles / leastGain
	for _, s := range crowded {
		// Beyond this number, a further lane saves less than its seam costs.
		n := int(math.Sqrt(float64(max(steps, 0)) * s.round / j.seamCycles()))
		if n = min(n, j.capacity(s.Shape)/j.Batch, steps); n < 2 {
			continue
		}
		// The steps that the lanes leave over run alone.
		cycles := float64(warmUp+steps/n)*s.round + float64(steps%n)*alone.Cycles + float64(n)*j.seamCycles() + 2*syncCycles
		if cycles < least {
			least, best, count = cycles, new(*s), n
			j.spread(best, n*j.Batch)
		}
	}
	return best, count
}
