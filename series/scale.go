package series

import (
	"iter"
	"math"
	"slices"

	"github.com/echodag/echodag/internal/strictjson"
)

// A Scaling is a kind of map that brings each column to a common size. A
// divisor of zero becomes 1.
type Scaling uint8

// The scalings.
const (
	Standard       Scaling = iota // (x − mean)/std, with the sample deviation
	MinMax                        // 2(x − min)/(max − min) − 1
	NonCentered                   // x/max|x|
	MeanPreserving                // (x − mean)/max|x − mean| + mean
	Unscaled                      // x
)

var scalings = strictjson.Enum[Scaling]{What: "scaling", Names: []string{
	"standard", "minmax", "noncentered", "meanpreserving", "off",
}}

func (s Scaling) String() string { return scalings.String(s) }

// MarshalText returns the word for s in a graph file.
func (s Scaling) MarshalText() ([]byte, error) { return scalings.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *Scaling) UnmarshalText(text []byte) error { return scalings.Unmarshal(s, text) }

// Check returns an error if s is none of the scalings.
func (s Scaling) Check() error { return scalings.Check(s) }

// A Measure maps x to (x − Centre)/Unit + Origin.
type Measure struct{ Centre, Unit, Origin float64 }

// Scale maps a value in its original units.
func (m Measure) Scale(x float64) float64 { return (x-m.Centre)/m.Unit + m.Origin }

// Unscale is the inverse of Scale.
func (m Measure) Unscale(z float64) float64 { return (z-m.Origin)*m.Unit + m.Centre }

// A Scaler has the measure of each column. Nil leaves rows as they are.
type Scaler []Measure

// Scale maps a row in place. The row has a value for each measure.
func (s Scaler) Scale(row []float64) {
	for j, m := range s {
		row[j] = m.Scale(row[j])
	}
}

// Unscale is the inverse of Scale.
func (s Scaler) Unscale(row []float64) {
	for j, m := range s {
		row[j] = m.Unscale(row[j])
	}
}

// Learn returns the scaler of the given rows, which have one length and are
// read twice. NaN is a missing value and is left out. The scaler is nil for
// Unscaled, or if there are no rows.
func (s Scaling) Learn(rows iter.Seq[[]float64]) Scaler {
	if s == Unscaled {
		return nil
	}
	var columns []summary
	for row := range rows {
		if columns == nil {
			columns = slices.Repeat([]summary{{low: math.Inf(1), high: math.Inf(-1)}}, len(row))
		}
		for j, v := range row {
			if c := &columns[j]; !math.IsNaN(v) {
				c.low, c.high = min(c.low, v), max(c.high, v)
			}
		}
	}
	for row := range rows {
		for j, v := range row {
			columns[j].add(v)
		}
	}
	var scaler Scaler
	for _, c := range columns {
		scaler = append(scaler, c.measure(s))
	}
	return scaler
}

// A summary has a column's moments in units of its half range, so that no sum
// or square overflows, and a constant column has exactly no spread.
type summary struct{ low, high, n, mean, squares float64 }

func (c *summary) halfRange() Measure {
	return Measure{Centre: c.low/2 + c.high/2, Unit: c.high/2 - c.low/2}
}

// add is a step of Welford's recurrence.
func (c *summary) add(v float64) {
	if m := c.halfRange(); m.Unit > 0 && !math.IsNaN(v) {
		z := m.Scale(v)
		d := z - c.mean
		c.n++
		c.mean += d / c.n
		c.squares += d * (z - c.mean)
	}
}

func (c *summary) measure(s Scaling) Measure {
	if c.low > c.high { // Every value is missing.
		return Measure{Unit: 1}
	}
	m := c.halfRange()
	switch mean := m.Unscale(c.mean); s {
	case Standard:
		m = Measure{Centre: mean, Unit: m.Unit * math.Sqrt(c.squares/max(c.n-1, 1))}
	case NonCentered:
		m = Measure{Unit: max(-c.low, c.high)}
	case MeanPreserving:
		m = Measure{mean, max(mean-c.low, c.high-mean), mean}
	default: // MinMax, whose divisor is the whole range
		if m.Unit == 0 {
			m.Unit, m.Origin = 0.5, -1
		}
	}
	if m.Unit == 0 {
		m.Unit = 1
	}
	return m
}
