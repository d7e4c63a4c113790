package auto

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// A candidate is a baseline, a style of smoothing or a network.
type candidate struct {
	name      string
	compress  bool // it works on logarithms or roots
	period    int
	smoothing *smoothingStyle
	network   *network
}

// A shape is what the list of candidates depends on.
type shape struct {
	rows       int // before the first origin
	cols       int
	reach      int // the steps that are validated
	seasons    []int
	timescale  int
	compresses bool
}

func (s shape) candidates() []candidate {
	list := []candidate{baseline(1)}
	for _, p := range s.seasons {
		list = append(list, baseline(p))
	}
	for _, c := range slices.Concat(s.smoothers(), s.directs(), s.loops()) {
		list = append(list, c)
		if c.compress {
			list[len(list)-1].compress = false
			if c.name += ", compressed"; s.compresses {
				list = append(list, c)
			}
		}
	}
	var seen []string
	return slices.DeleteFunc(list, func(c candidate) bool {
		seen = append(seen, c.name)
		return slices.Index(seen, c.name) < len(seen)-1
	})
}

func baseline(period int) candidate {
	if period == 1 {
		return candidate{name: "naive", period: 1}
	}
	return candidate{name: fmt.Sprintf("seasonal naive (%d)", period), period: period}
}

func (s shape) smoothers() (list []candidate) {
	add := func(name string, style smoothingStyle) {
		if style.seasons > 0 {
			name += fmt.Sprint(" with seasons ", s.seasons[:style.seasons])
		}
		list = append(list, candidate{name: name, compress: true, smoothing: &style})
	}
	all := len(s.seasons)
	add("smoothed level", smoothingStyle{seasons: all})
	add("theta", smoothingStyle{seasons: all, drift: 0.5})
	add("drift", smoothingStyle{seasons: all, drift: 1})
	add("damped trend", smoothingStyle{seasons: all, trend: true})
	for seasons := range all + 1 {
		add("slow level", smoothingStyle{seasons: seasons, horizon: s.reach})
	}
	return list
}

func (s shape) candidateOf(n network, compress bool) candidate {
	n = n.settled()
	name := n.String()
	if s.cols > 1 && !n.Joint {
		name += ", column by column"
	}
	return candidate{name: name, compress: compress, network: &n}
}

// windows returns a short and a long number of lags. The long one covers the
// longest season that the rows can afford.
func (s shape) windows() (short, long int) {
	const most = 400
	short, long = min(8, s.rows/6), min(max(32, 6*s.timescale), s.rows/8, most/2)
	for _, p := range s.seasons {
		if p+2 <= min(s.rows/3, most) {
			long = max(long, p+2)
		}
	}
	return max(short, 1), max(short, long, 1)
}

// directs returns networks with one readout for many steps.
func (s shape) directs() (list []candidate) {
	const maxOutputs = 384
	short, long := s.windows()
	level := short
	for _, p := range s.seasons {
		if p <= long {
			level = p
		}
	}
	add := func(joint bool, taps, level int, c cell) {
		w := wiring{Steps: min(s.reach, maxOutputs, max(1, s.rows/3)), Joint: joint, Level: level}
		if joint {
			w.Steps = max(1, min(w.Steps, maxOutputs/s.cols))
		}
		list = append(list, s.candidateOf(network{w, taps, 1, 1, c}, true))
	}
	units := min(s.rows/4, 300)
	for _, level := range []int{0, level} {
		add(false, short, level, cell{})
		add(false, long, level, cell{})
		if s.cols > 1 {
			add(true, max(1, min(short, 128/s.cols)), level, cell{})
		}
		if units >= 25 {
			add(false, long, level, cell{units, 0.9, 0.3, 0.7})
			if s.cols > 1 {
				add(true, 1, level, cell{units, 0.9, 0.5, 0.5})
			}
		}
	}
	if units >= 25 {
		add(false, short, 0, cell{units, 0.9, 1, 0.7})
		add(false, short, 0, cell{units, 0.9, 0.08, 0.7})
	}
	return list
}

// loops returns networks that predict one step and read it back.
func (s shape) loops() (list []candidate) {
	short, long := s.windows()
	add := func(joint bool, taps, spacing, degree int, c cell, compress bool) {
		list = append(list, s.candidateOf(network{wiring{Joint: joint}, taps, spacing, degree, c}, compress))
	}
	add(false, long, 1, 1, cell{}, true)
	add(true, max(1, min(short, 128/s.cols)), 1, 1, cell{}, false)
	if s.rows < 100 {
		return list
	}

	// Polynomials of the highest degree that a budget of monomials allows.
	const maxDegree = 10
	spacing := max(1, s.timescale/3)
	for _, p := range []struct{ taps, spacing, budget int }{
		{1, 1, 20}, {1, 1, 130}, {1, 1, 500}, {2, 1, 30}, {2, 1, 250}, {3, 1, 300}, {4, spacing, 350}, {7, spacing, 350},
	} {
		degree := 1
		for degree < maxDegree && combin.Binomial(p.taps*s.cols+degree+1, degree+1) <= min(p.budget, s.rows/5) {
			degree++
		}
		if degree > 1 {
			add(true, p.taps, p.spacing, degree, cell{}, false)
		}
	}

	units, leak := min(s.rows/4, 500), min(0.5, 2/float64(s.timescale))
	for _, c := range []cell{{units, 0.3, 1, 0.2}, {units, 0.3, 1, 1}, {units, 0.9, 1, 0.3}, {units, 0.9, leak, 0.6}} {
		add(true, 1, 1, 1, c, false)
	}
	add(false, long, 1, 1, cell{min(units, 300), 0.8, 0.7, 0.7}, true)
	return list
}
