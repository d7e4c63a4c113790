package ops

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// Select returns the given columns, in the given order. They may repeat.
func Select(columns ...int) node.Kind { return selection{slices.Clone(columns)} }

type selection struct {
	Columns []int `json:"columns,omitempty"`
}

func (selection) Name() string { return "select" }

func (s selection) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		if len(s.Columns) == 0 {
			return x, errors.New("columns must list at least one column")
		}
		for _, j := range s.Columns {
			if j < 0 || j >= x.Width() {
				return x, fmt.Errorf("columns must be in [0, %d) for a source of that width, not %d", x.Width(), j)
			}
		}
		return b.Gather(x, s.Columns), nil
	})
}

func (s selection) Describe() []node.Setting {
	return []node.Setting{{Name: "columns", Value: runs(s.Columns)}}
}

// runs spells columns as "0, 2, 5–9".
func runs(columns []int) string {
	var parts []string
	for len(columns) > 0 {
		n := 1
		for n < len(columns) && columns[n] == columns[0]+n {
			n++
		}
		part := fmt.Sprintf("%d–%d", columns[0], columns[n-1])
		if n < 3 {
			part, n = strconv.Itoa(columns[0]), 1
		}
		parts, columns = append(parts, part), columns[n:]
	}
	return strings.Join(parts, ", ")
}

// Partition cuts a ring of columns into equal parts, each widened by overlap
// columns on both sides. With w = F/parts, output j is
//
//	x[(j·w − overlap + i) mod F],  0 ≤ i < w + 2·overlap.
//
// The parts must divide F, and the overlap must be below w. One part is x
// itself, and takes no overlap.
func Partition(parts, overlap int) node.Kind { return partition{parts, overlap} }

type partition struct {
	Parts   int `json:"parts"`
	Overlap int `json:"overlap"`
}

func (partition) Name() string { return "partition" }

func (p partition) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if err := oneSource(in); err != nil {
		return nil, err
	}
	width := in[0].Width()
	switch {
	case p.Parts < 1 || width%p.Parts != 0:
		return nil, fmt.Errorf("parts must be at least 1 and divide the source's width of %d, not %d", width, p.Parts)
	case p.Parts == 1 && p.Overlap != 0:
		return nil, fmt.Errorf("overlap must be 0 for a single part, not %d", p.Overlap)
	case p.Overlap < 0 || p.Overlap >= width/p.Parts:
		return nil, fmt.Errorf("overlap must be in [0, %d) for parts of that width, not %d", width/p.Parts, p.Overlap)
	}
	var parts []node.Value
	for start, core := 0, width/p.Parts; start < width; start += core {
		columns := stride(start-p.Overlap, start+core+p.Overlap, 1)
		for i, j := range columns {
			columns[i] = (j + width) % width
		}
		parts = append(parts, b.Gather(in[0], columns))
	}
	return parts, nil
}

func (p partition) Describe() []node.Setting {
	return []node.Setting{{Name: "overlap", Value: strconv.Itoa(p.Overlap)}}
}

// Pad appends a constant column: [x, value].
func Pad(value float64) node.Kind { return pad{value} }

type pad struct {
	Value float64 `json:"value"`
}

func (pad) Name() string { return "pad" }

func (p pad) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		if !reals.Finite(p.Value) {
			return x, fmt.Errorf("value must be finite, not %v", p.Value)
		}
		return b.Concat(x, b.Constant([]float64{p.Value})), nil
	})
}

func (p pad) Describe() []node.Setting { return []node.Setting{setting("value", p.Value)} }

// SelectiveDropout sets to 0 the columns where the mask, of length F, is true.
// It does so always, not only in training.
func SelectiveDropout(mask []bool) node.Kind { return dropout{slices.Clone(mask)} }

type dropout struct {
	Mask []bool `json:"mask,omitempty"`
}

func (dropout) Name() string { return "selective_dropout" }

func (d dropout) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return unary(in, func(x node.Value) (node.Value, error) {
		if len(d.Mask) != x.Width() {
			return x, fmt.Errorf("mask has %d values for a source of width %d", len(d.Mask), x.Width())
		}
		dropped := d.dropped()
		return replace(b, x, dropped, func() node.Value { return b.Constant(make([]float64, len(dropped))) }), nil
	})
}

func (d dropout) dropped() []int {
	return slices.DeleteFunc(stride(0, len(d.Mask), 1), func(j int) bool { return !d.Mask[j] })
}

func (d dropout) Describe() []node.Setting {
	return []node.Setting{{Name: "dropped", Value: fmt.Sprintf("%d of %d", len(d.dropped()), len(d.Mask))}}
}
