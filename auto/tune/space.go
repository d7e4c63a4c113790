package tune

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/weights"
)

// usual are the ranges of the default space, by their paths within a node.
var usual = []Range{
	{Path: "spectral_radius", Low: 0.1, High: 1.5},
	{Path: "leak", Low: 0.05, High: 1},
	{Path: "feedback_init.scaling", Low: 0.01, High: 3, Log: true},
	{Path: "driver_init.scaling", Low: 0.01, High: 3, Log: true},
	{Path: "alpha", Low: 1e-16, High: 100, Log: true},
}

// spellOut writes in the default driver_init of each cell that takes one. A
// graph file leaves it out, and a path could then not lead into it.
func (e *Evaluator) spellOut(g *graph.Graph) {
	random, _ := weights.Random().MarshalJSON()
	for _, n := range g.Nodes() {
		if len(n.In) != 2 || !hasKey(n, "feedback_init") || hasKey(n, "driver_init") {
			continue
		}
		s := Settings{n.Name + ".driver_init": random}
		if _, err := e.decode(s); err == nil {
			e.study.Graph, _ = s.apply(e.study.Graph)
		}
	}
}

// valueOf returns a node's setting as the graph file has it, or nil.
func valueOf(n graph.Node, key string) json.RawMessage {
	var settings Settings
	file, _ := json.Marshal(n.Kind) // the graph was written before
	_ = json.Unmarshal(file, &settings)
	return settings[key]
}

func hasKey(n graph.Node, key string) bool { return valueOf(n, key) != nil }

var digits = regexp.MustCompile(`[0-9]+`)

// defaultSpace returns the usual ranges that the cells and the readouts take. It
// leaves alone a setting that is not a number, such as a leak for each unit. In
// an ensemble, nodes whose names differ only in their numbers are tied.
func (e *Evaluator) defaultSpace(g *graph.Graph) (space []Range) {
	ensemble := len(heads(g)) > 1
	for _, n := range g.Nodes() {
		for _, r := range usual {
			own := valueOf(n, r.Path)
			suits := node.IsReadout(n.Kind)
			if r.Path != "alpha" {
				suits = n.Step.Program.Stateful()
			}
			if !suits || n.Shares() || own != nil && json.Unmarshal(own, new(float64)) != nil {
				continue
			}
			paths := []string{n.Name + "." + r.Path}
			if ensemble {
				paths = slices.Insert(paths, 0, digits.ReplaceAllString(n.Name, "[0-9]*")+"."+r.Path)
			}
			for _, r.Path = range paths {
				if slices.ContainsFunc(space, func(tied Range) bool { return tied.Path == r.Path }) {
					break
				}
				if _, err := e.graph(Settings{r.Path: r.at(0.5)}); err == nil {
					space = append(space, r)
					break
				}
			}
		}
	}
	return space
}

// checkSpace refuses a space in which no graph is valid, or a choice that no
// valid graph can have.
func (e *Evaluator) checkSpace() error {
	space := e.study.Space
	switch {
	case len(space) == 0:
		return errors.New("the graph has none of the settings that are searched by default; give a range")
	case len(space) > MaxRanges:
		return fmt.Errorf("the space has %d ranges, and the limit is %d; a pattern such as \"cell*.leak\" ties several", len(space), MaxRanges)
	}
	for i, r := range space {
		err := r.check()
		if slices.ContainsFunc(space[:i], func(other Range) bool { return other.Path == r.Path }) {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return fmt.Errorf("range %q: %w", r.Path, err)
		}
	}
	const places = 100
	if err := e.findValid(space, nil, places); err != nil {
		return e.blame(err)
	}
	for _, r := range space {
		for _, choice := range r.Choices {
			fixed := Settings{r.Path: choice}
			if err := e.findValid(space, fixed, places); err != nil {
				return fmt.Errorf("the choice %v is never valid: %w", fixed, err)
			}
		}
	}
	return nil
}

// blame names the range without which a graph is valid, if there is one.
func (e *Evaluator) blame(failure error) error {
	if strings.Contains(failure.Error(), "where a whole number belongs") {
		failure = fmt.Errorf("%w; make it a range of integers, with :int", failure)
	}
	for i, r := range e.study.Space {
		if e.findValid(slices.Delete(slices.Clone(e.study.Space), i, i+1), nil, 10) == nil {
			return fmt.Errorf("range %q: %w", r.Path, failure)
		}
	}
	return fmt.Errorf("no graph in the space is valid: %w", failure)
}

// findValid looks for a valid graph at so many random places, under some fixed
// settings, and draws no weights. If it finds none, it says what is wrong with
// the first. It rounds no real number, which might then pass for an integer.
func (e *Evaluator) findValid(space []Range, fixed Settings, places int) (first error) {
	rng := node.Seed(0).Stream("check")
	for range places {
		_, err := e.graph(settingsAt(space, randomPlace(rng, len(space)), Range.exactlyAt).with(fixed))
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// randomPlace returns a point of the unit cube.
func randomPlace(rng *rand.Rand, dims int) []float64 {
	place := make([]float64, dims)
	for i := range place {
		place[i] = rng.Float64()
	}
	return place
}

func settingsAt(space []Range, place []float64, at func(Range, float64) json.RawMessage) Settings {
	s := Settings{}
	for i, r := range space {
		s[r.Path] = at(r, place[i])
	}
	return s
}
