package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag/node"
)

// members holds values of one width side by side.
type members struct {
	b     *node.Builder
	all   node.Value
	count int
}

// membersOf brings the sources to the units of the first.
func membersOf(b *node.Builder, in []node.Value) (members, error) {
	if len(in) == 0 {
		return members{}, errors.New("it reads at least one source")
	}
	if i := slices.IndexFunc(in, func(x node.Value) bool { return x.Width() != in[0].Width() }); i >= 0 {
		return members{}, fmt.Errorf("its sources must have one width, not %d and %d", in[0].Width(), in[i].Width())
	}
	if len(in) > node.MaxWidth/in[0].Width() {
		return members{}, fmt.Errorf("its sources have more than %d columns in all", node.MaxWidth)
	}
	return members{b, inUnits(b, in, node.SourceUnits(0)), len(in)}, nil
}

// inUnits returns all the sources side by side, each in the given units.
func inUnits(b *node.Builder, in []node.Value, units node.Units) node.Value {
	converted := make([]node.Value, len(in))
	for i, x := range in {
		converted[i] = b.Convert(x, node.SourceUnits(i), units)
	}
	return b.Concat(converted...)
}

func (m members) width() int { return m.all.Width() / m.count }

// columns returns the place of each column within its member.
func (m members) columns() []int { return slices.Repeat(stride(0, m.width(), 1), m.count) }

func (m members) sum() node.Value  { return m.b.Scatter(m.all, m.columns(), m.width()) }
func (m members) mean() node.Value { return m.b.Scale(1/float64(m.count), m.sum()) }

// repeat returns x once for each member.
func (m members) repeat(x node.Value) node.Value { return m.b.Gather(x, m.columns()) }
