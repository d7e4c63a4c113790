// Package preset has premade graphs.
//
// Unless it says otherwise, each reads x from the input "input", of the given width,
// its cell is a [reservoir.ESN] named "reservoir", with the state h, and its one
// output is a readout.Auto named "output". As with any graph, a mistake comes out
// of [graph.Graph.Err] and of whatever takes the graph.
package preset

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
)

// Classic returns the echo state network whose readout sees [x, h].
func Classic(width, units int, opts ...Option) *graph.Graph {
	w := apply(width, opts).start("Classic", esnPart|readoutPart)
	return w.read(w.cell(units))
}

// Ott returns the network of Pathak et al. (PRL 120, 024102), whose readout sees
// x and h with its even units squared. That breaks the symmetry of tanh.
func Ott(width, units int, opts ...Option) *graph.Graph {
	w := apply(width, opts).start("Ott", esnPart|readoutPart)
	return w.read(w.g.Add("augmented", ops.SelectivePower(0, 2), w.cell(units)))
}

// PowerAugmented returns the network whose readout sees [x, hᵉ], for the
// [Exponent] e.
func PowerAugmented(width, units int, opts ...Option) *graph.Graph {
	w := apply(width, opts).start("PowerAugmented", esnPart|powerPart|readoutPart)
	return w.read(w.g.Add("augmented", w.power, w.cell(units)))
}

// Headless returns a reservoir with no readout. Its output is h.
func Headless(width, units int, opts ...Option) *graph.Graph {
	w := apply(width, opts).start("Headless", esnPart)
	w.g.Output(w.cell(units))
	return w.g
}

// Linear is [Headless] with the identity as its activation, and takes no other.
func Linear(width, units int, opts ...Option) *graph.Graph {
	identity := reservoir.Activate(reservoir.Identity)
	w := apply(width, slices.Concat([]Option{Reservoir(identity)}, opts)).start("Linear", esnPart)
	w.g.Output(w.cell(units))
	describe := func(opts []reservoir.Option) []node.Setting {
		return reservoir.ESN(units, opts...).(node.Describer).Describe()
	}
	if w.g.Err() == nil && !slices.Equal(describe(w.reservoir), describe(append(w.reservoir, identity))) {
		w.refuse(errors.New("the graph Linear takes no activation but the identity; use Headless"))
	}
	return w.g
}

// Deep returns the stack of Gallicchio, Micheli & Pedrelli (2017), with the given
// units in the cells "layer0", "layer1", …. Each after the first reads the state
// of the one before, of the same step, through weights from U(−0.5, 0.5). The
// readout sees all layers.
func Deep(width int, units []int, opts ...Option) *graph.Graph {
	w := apply(width, slices.Concat([]Option{InputToReadout(false)}, opts)).start("Deep", esnPart|layersPart|readoutPart)
	if len(units) == 0 {
		w.refuse(errors.New("the graph Deep needs the units of at least one layer"))
	}
	for _, i := range slices.Sorted(maps.Keys(w.layers)) {
		if i < 0 || i >= len(units) {
			w.refuse(fmt.Errorf("the option Layer is for layer %d, but they count from 0 and there are %d", i, len(units)))
		}
	}
	var states []graph.Value
	var defaults []reservoir.Option
	in := w.inputs
	for i, n := range units {
		h := w.g.Add(fmt.Sprint("layer", i), reservoir.ESN(n, slices.Concat(defaults, w.reservoir, w.layers[i])...), in...)
		in, states = []graph.Value{h}, append(states, h)
		defaults = []reservoir.Option{reservoir.FeedbackInit(weights.Random().Scale(0.5))}
	}
	if w.lastLayer {
		states = in
	}
	return w.read(states...)
}

// NGRC returns the graph whose cell is a [reservoir.NGRC], which alone the readout
// sees. A driver joins x in the taps. The default washout is the cell's memory,
// (taps−1)·spacing rows.
func NGRC(width int, opts ...Option) *graph.Graph {
	s := apply(width, opts)
	s.withInput = false
	cell := reservoir.NGRC(s.window...)
	s.graph = slices.Insert(s.graph, 0, graph.Washout(memory(cell)))
	w := s.start("NGRC", ngrcPart|readoutPart)
	return w.read(w.g.Add("reservoir", cell, w.join("inputs", w.inputs)))
}

// memory returns the size of a cell's state for a source of one column, or 0 if
// the graph is going to refuse the cell.
func memory(cell node.Kind) (size int) {
	if step, err := node.Trace(cell, []int{1}); err == nil {
		for _, op := range step.Program.Ops {
			if op.Code == backend.Delay {
				size += op.Lag * op.Width
			}
		}
	}
	return size
}
