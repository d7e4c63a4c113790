package preset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
)

// Generator returns the network that needs no input data: a declared edge feeds
// its output back after one step. Fit it to targets alone, and a forecast
// continues them. Its readout sees [x, h].
func Generator(width, units int, opts ...Option) *graph.Graph {
	w := apply(width, opts).start("Generator", esnPart|readoutPart)
	if w.increment {
		return w.refused(errors.New("the graph Generator has no input to add to, and does not take the option Increment"))
	}
	w.g.Feed(w.end(w.head("", w.inputs[0], w.cell(units))), w.inputs[0], 1)
	return w.g
}

// Hybrid returns the network of Pathak et al. (Chaos 28, 041101) round a model K
// that guesses the next row, such as an [ops.Function]. The node "guess" gives K
// the input and any driver. The cell reads [x, K(x)] through [weights.Informed],
// with γ = 0.5 and a scale of 0.1, and the readout sees [h, K(x)].
func Hybrid(width, units int, model node.Kind, opts ...Option) *graph.Graph {
	defaults := []Option{InputToReadout(false), Reservoir(reservoir.FeedbackInit(weights.Informed(0.5).Scale(0.1)))}
	w := apply(width, slices.Concat(defaults, opts)).start("Hybrid", esnPart|readoutPart)
	guess := w.g.Add("guess", model, w.inputs...)
	if guess.Width() != width {
		w.refuse(fmt.Errorf("the model of Hybrid must guess the %d columns of the input, not %d", width, guess.Width()))
	}
	informed := w.g.Add("informed", ops.Concatenate(), w.inputs[0], guess)
	return w.read(w.g.Add("reservoir", reservoir.ESN(units, w.reservoir...), w.driven(informed)...), guess)
}

// Local returns the parallel reservoirs of Pathak et al. (PRL 120, 024102) for a
// periodic field. The field is cut into cores of the given size, which divides
// the width. Patch j is core j with halo more columns on each side,
//
//	x[(j·core − halo + i) mod width],  0 ≤ i < core + 2·halo,
//
// and drives a network like [Ott], with names that start "patchJ/", which predicts
// its core. The output joins the cores.
//
// Each patch has its own state. Unless they are [Separate], all share one cell and
// one readout, which is fitted on them all.
func Local(width, core, halo, units int, opts ...Option) *graph.Graph {
	const nodesPerPatch = 5
	w := apply(width, opts).start("Local", esnPart|readoutPart|patchesPart)
	switch {
	case core < 1 || core > width || width%core != 0:
		return w.refused(fmt.Errorf("the core must be at least 1 and divide the width of %d, not %d", width, core))
	case halo < 0 || halo > width:
		return w.refused(fmt.Errorf("the halo must be in [0, %d], not %d", width, halo))
	case w.outputs != width:
		return w.refused(errors.New("the graph Local predicts its field, and does not take the option Outputs"))
	case width/core > graph.MaxNodes/nodesPerPatch || core+2*halo > node.MaxWidth/(width/core):
		return w.refused(fmt.Errorf("%d patches of %d columns are too many; use larger cores", width/core, core+2*halo))
	}
	w.outputs = core
	if !w.separate {
		w.owners = map[string]graph.Value{}
	}
	var cores []graph.Value
	for start := 0; start < width; start += core {
		columns := make([]int, core+2*halo)
		for i := range columns {
			columns[i] = (start - halo + i + width) % width
		}
		prefix := fmt.Sprintf("patch%d/", len(cores))
		x := w.g.Add(prefix+"input", ops.Select(columns...), w.inputs[0])
		h := w.shared(prefix, "reservoir", reservoir.ESN(units, w.reservoir...), w.driven(x)...)
		cores = append(cores, w.head(prefix, x, w.g.Add(prefix+"augmented", ops.SelectivePower(0, 2), h)))
	}
	w.end(w.g.Add(w.headName(), ops.Concatenate(), cores...))
	return w.g
}
