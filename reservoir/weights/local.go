package weights

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// spread returns ⌊jn/m⌋, the start of part j when n places are cut into m parts.
func spread(j, n, m int) int { return int(int64(j) * int64(n) / int64(m)) }

// PseudoDiagonal cuts the longer side of the matrix into one block for each index
// of the shorter, longer blocks first, and fills the blocks from U(−1, 1). With
// binarize it keeps only the signs.
func PseudoDiagonal(binarize bool) Init { return Init{pattern: pseudoDiagonal{binarize}} }

type pseudoDiagonal struct {
	Binarize bool `json:"binarize"`
}

func (pseudoDiagonal) Name() string { return "pseudo_diagonal" }

func (pseudoDiagonal) String() string { return "pseudo-diagonal" }

func (pseudoDiagonal) check(_, _ int) error { return nil }

func (p pseudoDiagonal) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	long, short := max(rows, cols), min(rows, cols)
	l, next := entries.New(rows, cols, long), 0
	for block := range short {
		for range ints.CeilDiv(long-block, short) {
			v := draw.Uniform(rng)
			if p.Binarize {
				v = math.Copysign(1, v)
			}
			if rows >= cols {
				l.Add(next, block, v)
			} else {
				l.Add(block, next, v)
			}
			next++
		}
	}
	return l.Smallest(), nil
}

// ChainOfNeurons feeds column j to unit jN/M alone, the first of a block, so M must
// divide N. It takes one weight for all columns, or one for each; the default is 1.
func ChainOfNeurons(weight ...float64) Init {
	if len(weight) == 0 {
		weight = []float64{1}
	}
	return Init{pattern: chain{slices.Clone(weight)}}
}

type chain struct {
	Weight numbers `json:"weight"`
}

// numbers are a list in a graph file, or a single number.
type numbers []float64

func (n *numbers) UnmarshalJSON(data []byte) error {
	list := data
	if data[0] != '[' {
		list = slices.Concat([]byte("["), data, []byte("]"))
	}
	if json.Unmarshal(list, (*[]float64)(n)) != nil {
		return fmt.Errorf("weight must be a number or a list of numbers, not %.40s", data)
	}
	return nil
}

func (chain) Name() string { return "chain_of_neurons_input" }

func (chain) String() string { return "chain heads" }

func (c chain) check(rows, cols int) error {
	if n := len(c.Weight); n != 1 && n != cols {
		return fmt.Errorf("weight has %d values for %d columns", n, cols)
	}
	for _, w := range c.Weight {
		if err := bounds.Finite("weight", w); err != nil {
			return err
		}
	}
	return bounds.Require(rows%cols == 0, "units", fmt.Sprintf("a multiple of the %d columns", cols), rows)
}

func (c chain) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	l := entries.New(rows, cols, cols)
	for j := range cols {
		l.Add(spread(j, rows, cols), j, c.Weight[j%len(c.Weight)])
	}
	return l.Smallest(), nil
}

// OppositeAnchors feeds column j to two opposite units of a ring: unit
// a = round(jN/M) with weight 1/√2, and a+⌊N/2⌋ with −1/√2. A single unit gets 1. It
// needs M ≤ N, and any scaling must be above 0.
func OppositeAnchors() Init { return Init{pattern: anchors{}} }

type anchors struct{}

func (anchors) Name() string { return "opposite_anchors" }

func (anchors) String() string { return "opposite anchors" }

func (anchors) check(rows, cols int) error { return bounds.AtLeast("units", rows, cols) }

func (anchors) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	if rows == 1 {
		return backend.Column([]float64{1}), nil
	}
	l := entries.New(rows, cols, 2*cols)
	for j := range cols {
		a := int(math.RoundToEven(float64(j) * float64(rows) / float64(cols)))
		l.Add(a, j, 1/math.Sqrt2)
		l.Add((a+rows/2)%rows, j, -1/math.Sqrt2)
	}
	return l.Smallest(), nil
}

// Dendrocycle feeds only the core of a dendrocycle, its first C = max(1, round(cN))
// units, with weights from U(−width, width). Each unit of the core reads one column,
// in contiguous blocks; if M > C, each column goes to one unit instead.
func Dendrocycle(c, width float64) Init { return Init{pattern: dendrocycle{C: &c, Width: width}} }

// DendrocycleCore is [Dendrocycle] with C given outright.
func DendrocycleCore(size int, width float64) Init {
	return Init{pattern: dendrocycle{Size: &size, Width: width}}
}

type dendrocycle struct {
	C     *float64 `json:"c,omitempty"`
	Size  *int     `json:"core_size,omitempty"`
	Width float64  `json:"width"`
}

func (dendrocycle) Name() string { return "dendrocycle_input" }

func (dendrocycle) String() string { return "dendrocycle core" }

func (d dendrocycle) check(rows, _ int) error {
	var err error
	switch {
	case (d.C == nil) == (d.Size == nil):
		err = errors.New("give exactly one of c and core_size")
	case d.C != nil:
		err = bounds.Fraction("c", *d.C)
	default:
		err = bounds.Between("core_size", *d.Size, 1, rows, rows)
	}
	return cmp.Or(err, bounds.Positive("width", d.Width))
}

func (d dendrocycle) build(rows, cols int, rng *rand.Rand) (*backend.Matrix, error) {
	if d.Size == nil {
		d.Size = new(portion(*d.C, rows))
	}
	n := max(*d.Size, cols)
	l := entries.New(rows, cols, n)
	for k := range n {
		l.Add(spread(k, *d.Size, n), spread(k, cols, n), d.Width*draw.Uniform(rng))
	}
	return l.Smallest(), nil
}
