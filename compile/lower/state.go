package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/graph"
)

// A State holds the memory of a batch of sequences on a device, by [Slot] key.
// An absent slot is zero. All machines of one graph can continue it.
type State map[string]backend.Buffer

// Free releases the buffers and leaves the zero state.
func (s State) Free() {
	for _, b := range s {
		b.Free()
	}
	clear(s)
}

// Download returns a slot of a batch on the host.
func (s State) Download(dev backend.Device, slot Slot, batch int) ([]float64, error) {
	all := make([]float64, slot.Lag*batch*slot.Width)
	if s[slot.Key] == nil {
		return all, nil
	}
	return all, dev.Download(all, s[slot.Key])
}

// A Slot is a part of a graph's memory: the last Lag rows of one value, laid
// out as [Lag][batch][Width], earliest first.
type Slot struct {
	Key        string
	Lag, Width int
}

// Owner returns the name of the node, or of the input that an edge feeds.
func (s Slot) Owner() string { return s.Key[:strings.LastIndex(s.Key, ":")] }

// Take returns a copy of the rows of sequence b, from the slot of a batch.
func (s Slot) Take(all []float64, b int) []float64 {
	rows := make([]float64, 0, s.Lag*s.Width)
	for step := range slices.Chunk(all, len(all)/s.Lag) {
		rows = append(rows, step[b*s.Width:][:s.Width]...)
	}
	return rows
}

// Put is the inverse of Take. Given no rows, it does nothing.
func (s Slot) Put(all []float64, b int, rows []float64) {
	for k := range len(rows) / s.Width {
		copy(all[k*(len(all)/s.Lag)+b*s.Width:], rows[k*s.Width:][:s.Width])
	}
}

// Slots lists the memory of a graph: the nodes' states, then the queues of the
// feedback edges.
func Slots(g *graph.Graph) []Slot {
	var slots []Slot
	for _, n := range g.Nodes() {
		for _, op := range n.Step.Program.Ops {
			if op.Code == backend.Delay {
				slots = append(slots, Slot{stateKey(n.Name, op.Index), op.Lag, op.Width})
			}
		}
	}
	for _, e := range g.Feedback() {
		slots = append(slots, Slot{QueueKey(e.To), e.Delay, g.Width(e.To)})
	}
	return slots
}

// QueueKey returns the key of the values on their way to an input.
func QueueKey(input string) string { return input + ":queue" }

func stateKey(node string, i int) string { return node + ":state" + strconv.Itoa(i) }
