package weights

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
	"github.com/echodag/echodag/reservoir/internal/portable"
)

// A Taper is the shape of a window, as a function of x, which falls from 1 at
// its ends to 0 in its middle.
type Taper uint8

// The tapers. A window of one or two units is always flat.
const (
	Flat     Taper = iota // 1
	Triangle              // 1 − x
	Cosine                // (1 + cos πx)/2
)

var tapers = strictjson.Enum[Taper]{What: "taper", Names: []string{"flat", "triangle", "cosine"}}

func (t Taper) String() string { return tapers.String(t) }

// MarshalText returns the word for t in a graph file.
func (t Taper) MarshalText() ([]byte, error) { return tapers.Marshal(t) }

// UnmarshalText is the inverse of MarshalText.
func (t *Taper) UnmarshalText(text []byte) error { return tapers.Unmarshal(t, text) }

// window returns n values of norm 1.
func (t Taper) window(n int) []float64 {
	values := make([]float64, n)
	var sum float64
	for k := range values {
		switch x := math.Abs(float64(2*k)/float64(n-1) - 1); {
		case t == Flat || n <= 2:
			values[k] = 1
		case t == Triangle:
			values[k] = 1 - x
		default:
			values[k] = (1 + portable.CosPi(x)) / 2
		}
		sum += float64(values[k] * values[k])
	}
	floats.Scale(1/math.Sqrt(sum), values)
	return values
}

// A Sign gives the signs of the entries in a window.
type Sign uint8

// The signs.
const (
	Positive Sign = iota // 1
	ByRow                // (−1)^i
	ByColumn             // (−1)^j
)

var signs = strictjson.Enum[Sign]{What: "sign", Names: []string{"positive", "by_row", "by_column"}}

func (s Sign) String() string { return signs.String(s) }

// MarshalText returns the word for s in a graph file.
func (s Sign) MarshalText() ([]byte, error) { return signs.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *Sign) UnmarshalText(text []byte) error { return signs.Unmarshal(s, text) }

func (s Sign) at(i, j int) float64 {
	return draw.Parity([...]int{Positive: 0, ByRow: i, ByColumn: j}[s])
}

// RingWindow feeds each column to a window of consecutive units on the ring of the
// first C = max(1, round(cN)). A window below 1 is a fraction of C; otherwise it is
// a count, capped at C. That of column j starts at unit ⌊jC/M⌋, or one before if its
// length is even. Each column has norm 1, and any scaling must be above 0.
func RingWindow(c, window float64, taper Taper, sign Sign) Init {
	return Init{pattern: ringWindow{c, window, taper, sign}}
}

type ringWindow struct {
	C      float64 `json:"c"`
	Window float64 `json:"window"`
	Taper  Taper   `json:"taper"`
	Sign   Sign    `json:"sign"`
}

func (ringWindow) Name() string { return "ring_window" }

func (r ringWindow) String() string { return fmt.Sprintf("%v ring window of %.3g", r.Taper, r.Window) }

// sizes returns the units in the ring and in a window.
func (r ringWindow) sizes(rows int) (ring, window int) {
	ring = portion(r.C, rows)
	if r.Window < 1 {
		return ring, portion(r.Window, ring)
	}
	return ring, int(min(r.Window, float64(ring)))
}

func (r ringWindow) check(rows, cols int) error {
	_, window := r.sizes(rows)
	valid := r.Window > 0 && (r.Window < 1 || math.Mod(r.Window, 1) == 0)
	return cmp.Or(
		bounds.Require(r.C > 0 && r.C <= 1, "c", "given and in (0, 1]", r.C),
		bounds.Require(valid, "window", "given as a count or as a fraction in (0, 1)", r.Window),
		tapers.Check(r.Taper), signs.Check(r.Sign), checkSize(window, cols))
}

func (r ringWindow) build(rows, cols int, _ *rand.Rand) (*backend.Matrix, error) {
	ring, n := r.sizes(rows)
	l, window := entries.New(rows, cols, n*cols), r.Taper.window(n)
	for j := range cols {
		first := spread(j, ring, cols) + n%2 - 1
		for t, v := range window {
			i := (first + t + ring) % ring
			l.Add(i, j, r.Sign.at(i, j)*v)
		}
	}
	return l.Smallest(), nil
}
