package node

import (
	"slices"

	"github.com/echodag/echodag/backend"
)

// Units say how the numbers of a value relate to the caller's. A fit learns a
// scaling for each column of the data, and nodes see the scaled numbers. Columns
// that a cell or a transform computed have no scaling, and count as the caller's.
type Units struct {
	// Source is the source whose columns have these units, or else backend.None.
	Source int

	// Differences have the unit of each column, but not its centre.
	Differences bool
}

// CallerUnits returns the units in which data is given.
func CallerUnits() Units { return Units{Source: backend.None} }

// SourceUnits returns the units in which the node sees source i.
func SourceUnits(i int) Units { return Units{Source: i} }

// A Conversion marks an op that only copies its argument. Where a model has a
// scaling, the units change there.
type Conversion struct {
	At       backend.Value
	From, To Units
}

// ConversionAt returns the index of the conversion that marks v, or −1.
func (s *Step) ConversionAt(v backend.Value) int {
	return slices.IndexFunc(s.Conversions, func(c Conversion) bool { return c.At == v })
}

// Convert returns x, which is in the units from, in the units to. They may be
// the same, which only declares them. An output that copies the result answers in
// the caller's units, and is converted for an input that it feeds.
func (b *Builder) Convert(x Value, from, to Units) Value {
	for _, u := range []Units{from, to} {
		switch sources := b.step.Program.Slots(backend.Input); {
		case u.Source == backend.None:
		case u.Source < 0 || u.Source >= sources:
			b.fail("there is no source %d to take units from", u.Source)
		case b.step.Program.Ops[u.Source].Width != x.Width():
			b.fail("a value of width %d cannot have the units of source %d, of width %d", x.Width(), u.Source, b.step.Program.Ops[u.Source].Width)
		}
	}
	y := b.Concat(x)
	b.step.Conversions = append(b.step.Conversions, Conversion{y.id, from, to})
	return y
}

// Aggregate declares that the sources, of one width, are estimates of what the
// node's one output estimates. A fit to a series then gives each the output's target.
func (b *Builder) Aggregate() { b.step.Aggregates = true }
