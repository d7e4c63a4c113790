package compile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/echodag/echodag/compile/lower"
)

// A State is where one sequence stands. It is on the host, in float64, so it
// suits the model in any precision and on any device. The zero value is the
// zero state.
type State struct {
	// Memory has what each cell remembers, and what is on its way to each
	// input that an edge feeds, by their names. A memory of several steps has
	// the oldest first. It is scaled, as nodes see it. An absent name means zeros.
	Memory map[string][]float64

	// Outputs has the outputs for the last row that was read, by name and in
	// the caller's units. A forecast starts with them.
	Outputs map[string][]float64

	// Steps counts the rows that were read.
	Steps int
}

func (s State) clone() State {
	deep := func(m map[string][]float64) map[string][]float64 {
		m = maps.Clone(m)
		for name, values := range m {
			m[name] = slices.Clone(values)
		}
		return m
	}
	return State{deep(s.Memory), deep(s.Outputs), s.Steps}
}

// memorySizes returns the number of values under each name of [State.Memory].
func (m *Model) memorySizes() map[string]int {
	sizes := map[string]int{}
	for _, slot := range lower.Slots(m.graph) {
		sizes[slot.Owner()] += slot.Lag * slot.Width
	}
	return sizes
}

func (m *Model) outputSizes() map[string]int {
	sizes := map[string]int{}
	for _, name := range m.graph.Outputs() {
		sizes[name] = m.graph.Width(name)
	}
	return sizes
}

func (m *Model) checkState(s State) error {
	check := func(role string, values map[string][]float64, sizes map[string]int) error {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			switch size, known := sizes[name]; {
			case !known:
				return fmt.Errorf("there is no %s named %q; the graph has %q", role, name, slices.Sorted(maps.Keys(sizes)))
			case len(values[name]) != size:
				return fmt.Errorf("the %s of %q has %d values, want %d", role, name, len(values[name]), size)
			}
			if j := firstNonFinite(values[name]); j >= 0 {
				return fmt.Errorf("value %d in the %s of %q is %v", j, role, name, values[name][j])
			}
		}
		return nil
	}
	outputs := m.outputSizes()
	switch {
	case s.Steps < 0:
		return fmt.Errorf("the state has %d steps", s.Steps)
	case len(s.Outputs) != 0 && len(s.Outputs) < len(outputs):
		return fmt.Errorf("the state has only some of the outputs %q", m.graph.Outputs())
	}
	if err := check("memory", s.Memory, m.memorySizes()); err != nil {
		return err
	}
	return check("output", s.Outputs, outputs)
}

// upload replaces the contents of dst by the memory of a batch, in all slots.
func (m *Model) upload(dst lower.State, batch []State) error {
	dst.Free()
	offsets := map[string]int{}
	for _, slot := range lower.Slots(m.graph) {
		owner, all := slot.Owner(), make([]float64, slot.Lag*len(batch)*slot.Width)
		for b, s := range batch {
			if memory := s.Memory[owner]; memory != nil {
				slot.Put(all, b, memory[offsets[owner]:][:slot.Lag*slot.Width])
			}
		}
		offsets[owner] += slot.Lag * slot.Width
		buffer, err := m.device.Alloc(m.precision, len(all))
		if err != nil {
			return err
		}
		dst[slot.Key] = buffer
		if err := m.device.Upload(buffer, all); err != nil {
			return err
		}
	}
	return nil
}

// download gives each state of a batch a new Memory.
func (m *Model) download(batch []State, src lower.State) error {
	for b := range batch {
		batch[b].Memory = map[string][]float64{}
	}
	for _, slot := range lower.Slots(m.graph) {
		all, err := src.Download(m.device, slot, len(batch))
		if err != nil {
			return err
		}
		for b, s := range batch {
			s.Memory[slot.Owner()] = append(s.Memory[slot.Owner()], slot.Take(all, b)...)
		}
	}
	return nil
}
