package auto

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	mostParts   = 64
	cutsPerUnit = 2
	sumsPerCut  = 3
)

// A pool sums up one output of a model over time, in a number of features that
// does not depend on the length.
type pool struct {
	View   string `json:"view"`
	Source string `json:"source"`

	// Parts asks for the mean over each of so many equal parts of the time, and
	// Ends for the first and the last row and the logarithm of the length.
	Parts int  `json:"parts,omitempty"`
	Ends  bool `json:"ends,omitempty"`

	// Cuts asks for so many thresholds on each unit. Each gives the share of the
	// time spent above it, how early or late that is, and the mean excess. The
	// first Skip rows do not count, but the last row always does.
	Cuts int `json:"cuts,omitempty"`
	Skip int `json:"skip,omitempty"`

	// Lags asks for the autocorrelations of the model's first inputs, and with 0
	// for the logarithm of their variance.
	Lags []int `json:"lags,omitempty"`

	units int
	cuts  []float64 // Cuts rows of units
}

func (p *pool) width() int {
	width := (p.Parts + p.Cuts*sumsPerCut + len(p.Lags)) * p.units
	if p.Ends {
		width += 2*p.units + 1
	}
	return width
}

// add adds the rows of a chunk to the features.
func (p *pool) add(features []float64, c chunk) {
	block := func(k int) []float64 { return features[k*p.units : (k+1)*p.units] }
	if p.Lags != nil && c.from == 0 {
		p.correlate(features[len(features)-len(p.Lags)*p.units:], c.input.Slice(0, c.length, 0, p.units))
	}
	out, first := c.outputs[p.Source], min(p.Skip, c.length-1)
	for t := max(c.from, first); t < c.to; t++ {
		row := out.RawRowView(t - c.from)
		// On a line of length × Parts, the row covers [t·Parts, (t+1)·Parts).
		for k := t * p.Parts / c.length; k*c.length < (t+1)*p.Parts; k++ {
			overlap := min((t+1)*p.Parts, (k+1)*c.length) - max(t*p.Parts, k*c.length)
			floats.AddScaled(block(k), float64(overlap)/float64(c.length), row)
		}
		share, when := 1/float64(c.length-first), (float64(t-first)+0.5)/float64(c.length-first)-0.5
		for k := range p.Cuts {
			at := p.Parts + k*sumsPerCut
			addExcess(block(at), block(at+1), block(at+2), row, p.cuts[k*p.units:], share, when)
		}
		if p.Ends && t == 0 {
			copy(block(p.Parts+p.Cuts*sumsPerCut), row)
		}
		if p.Ends && t == c.length-1 {
			copy(block(p.Parts+p.Cuts*sumsPerCut+1), row)
			features[len(features)-1] = math.Log(float64(c.length))
		}
	}
}

func (p *pool) correlate(features []float64, input mat.Matrix) {
	const quiet = 1e-6 // of the variance over all sequences
	for j := range p.units {
		x := mat.Col(nil, j, input)
		floats.AddConst(-floats.Sum(x)/float64(len(x)), x)
		energy := floats.Dot(x, x) + quiet*float64(len(x))
		for k, lag := range p.Lags {
			if lag == 0 {
				features[k*p.units+j] = math.Log(energy / float64(len(x)))
			} else if lag < len(x) {
				features[k*p.units+j] = floats.Dot(x[lag:], x[:len(x)-lag]) / energy
			}
		}
	}
}

func addExcess(above, lateness, excess, row, cuts []float64, share, when float64) {
	shares := [2]float64{0, share} // a branch would be mispredicted half the time
	for j, v := range row {
		side := 0
		if v > cuts[j] {
			side = 1
		}
		s := shares[side]
		above[j] += s
		lateness[j] += s * when
		excess[j] += s * (v - cuts[j])
	}
}
