package preset

import (
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
)

// An Option changes a premade graph. A graph that lacks the part which an option
// is for refuses it.
type Option func(*settings)

type settings struct {
	graph         []graph.Option
	width, driver int

	reservoir []reservoir.Option
	layers    map[int][]reservoir.Option
	lastLayer bool
	window    []reservoir.NGRCOption
	power     node.Kind

	readout   []readout.AutoOption
	outputs   int
	withInput bool
	increment bool

	separate        bool
	aggregator      node.Kind
	spread, members bool

	given []use
}

func apply(width int, opts []Option) settings {
	s := settings{width: width, outputs: width, withInput: true, power: ops.Power(3), aggregator: ops.Average(), layers: map[int][]reservoir.Option{}}
	safely.Apply(&s, opts)
	return s
}

// A part is what some graphs have and others lack.
type part uint8

const (
	esnPart part = 1 << iota
	layersPart
	ngrcPart
	powerPart
	readoutPart
	patchesPart
	membersPart
	inputPart // the graph declares its own inputs
)

// A use is an option that was given, and the parts that it needs.
type use struct {
	option string
	needs  part
}

func option(name string, needs part, set func(*settings)) Option {
	return func(s *settings) {
		s.given = append(s.given, use{name, needs})
		set(s)
	}
}

// Graph passes options to the graph: its seed, washout and scaling.
func Graph(opts ...graph.Option) Option {
	return func(s *settings) { s.graph = append(s.graph, opts...) }
}

// Driver adds the input "driver", of the given width, which only the first cell
// reads. Zero means none.
func Driver(width int) Option {
	return option("Driver", inputPart, func(s *settings) { s.driver = width })
}

// Reservoir passes options to the echo state cell, or to every layer of [Deep].
func Reservoir(opts ...reservoir.Option) Option {
	return option("Reservoir", esnPart, func(s *settings) { s.reservoir = append(s.reservoir, opts...) })
}

// Layer passes options to layer i of [Deep], counting from 0. They prevail over
// those of [Reservoir].
func Layer(i int, opts ...reservoir.Option) Option {
	return option("Layer", layersPart, func(s *settings) { s.layers[i] = append(s.layers[i], opts...) })
}

// LastLayer lets the readout of [Deep] see the last layer alone.
func LastLayer(on bool) Option {
	return option("LastLayer", layersPart, func(s *settings) { s.lastLayer = on })
}

// Features passes options to the cell of [NGRC], such as its taps and degree.
func Features(opts ...reservoir.NGRCOption) Option {
	return option("Features", ngrcPart, func(s *settings) { s.window = append(s.window, opts...) })
}

// Exponent sets the power of [PowerAugmented]. The default is 3. States are of
// both signs, so a fractional one must be [ops.Signed].
func Exponent(e float64, opts ...ops.PowerOption) Option {
	return option("Exponent", powerPart, func(s *settings) { s.power = ops.Power(e, opts...) })
}

// Readout passes options to the readout, such as α.
func Readout(opts ...readout.AutoOption) Option {
	return option("Readout", readoutPart, func(s *settings) { s.readout = append(s.readout, opts...) })
}

// Outputs sets the width of the readout. The default is that of the input.
func Outputs(width int) Option {
	return option("Outputs", readoutPart, func(s *settings) { s.outputs = width })
}

// InputToReadout says whether the readout sees the input beside the states. By
// default it does, except in [Deep] and [Hybrid].
func InputToReadout(on bool) Option {
	return option("InputToReadout", esnPart|readoutPart, func(s *settings) { s.withInput = on })
}

// Increment names the readout "increment", and makes "output" its sum with the
// input. A fit to a series then teaches it the change from each row to the next.
func Increment(on bool) Option {
	return option("Increment", readoutPart, func(s *settings) { s.increment = on })
}

// Separate gives each patch of [Local] a cell and a readout of its own, for a field
// whose law differs from place to place.
func Separate(on bool) Option {
	return option("Separate", patchesPart, func(s *settings) { s.separate = on })
}

// Aggregator sets how an [Ensemble] combines its members: [ops.Average], the default,
// [ops.Median], [ops.ZScoreMean], [ops.IQRMean] or your own [ops.Aggregate].
func Aggregator(kind node.Kind) Option {
	return option("Aggregator", membersPart, func(s *settings) { s.aggregator = kind })
}

// Spread gives an [Ensemble] the second output "spread", the [ops.Spread] of its members.
func Spread(on bool) Option {
	return option("Spread", membersPart, func(s *settings) { s.spread = on })
}

// Members makes each member's own prediction a further output of an [Ensemble],
// such as "member0/output".
func Members(on bool) Option {
	return option("Members", membersPart, func(s *settings) { s.members = on })
}
