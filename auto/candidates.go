package auto

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// A candidate is a baseline, a style of smoothing or a network.
type candidate struct {
	name      string
	units     units
	period    int
	smoothing *smoothingStyle
	network   *network
}

// nonlinear reports whether c is a closed loop through a polynomial or a reservoir.
func (c candidate) nonlinear() bool {
	return c.network != nil && c.network.Steps == 0 && (c.network.degree > 1 || c.network.size > 0)
}

// A shape is what the candidates depend on.
type shape struct {
	rows       int // before the first origin
	cols       int
	reach      int // the steps that are validated
	seasons    []int
	timescale  int
	compresses bool
}

// basic returns the candidates of the first round, starting with the baselines.
func (s shape) basic() []candidate {
	list := []candidate{{name: "naive", period: 1}}
	for _, p := range s.seasons {
		list = append(list, candidate{name: fmt.Sprintf("seasonal naive (%d)", p), period: p})
	}
	short, long, level := s.windows()
	linear := []candidate{s.loop(false, long, cell{}), s.loop(true, s.jointly(short), cell{})}
	for _, level := range []int{0, level} {
		linear = append(linear, s.direct(false, short, level, cell{}), s.direct(false, long, level, cell{}), s.direct(true, s.jointly(short), level, cell{}))
	}
	return slices.Concat(list, s.alsoCompressed(slices.Concat(s.smoothers(), linear)), s.polynomials(), s.probes())
}

// alsoCompressed adds a copy of each candidate that works on logarithms or roots.
func (s shape) alsoCompressed(list []candidate) []candidate {
	for _, c := range list {
		if c.name, c.units = c.name+", compressed", compressed; s.compresses {
			list = append(list, c)
		}
	}
	return list
}

func (s shape) smoothers() (list []candidate) {
	add := func(name string, style smoothingStyle) {
		if style.seasons > 0 {
			name += fmt.Sprint(" with seasons ", s.seasons[:style.seasons])
		}
		list = append(list, candidate{name: name, smoothing: &style})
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

// windows returns a short and a long number of lags, and the rows of a level.
// The long window covers the longest season that the rows can afford.
func (s shape) windows() (short, long, level int) {
	const most = 400
	short = max(1, min(8, s.rows/6))
	long, level = max(short, min(max(32, 6*s.timescale), s.rows/8, most/2)), short
	for _, p := range s.seasons {
		if p+2 <= min(s.rows/3, most) {
			long, level = max(long, p+2), p
		}
	}
	return short, long, level
}

// jointly returns the lags that all columns together can afford.
func (s shape) jointly(taps int) int { return max(1, min(taps, 128/s.cols)) }

func (s shape) candidateOf(n network, u units) candidate {
	n = n.settled()
	name := n.String()
	if s.cols > 1 && !n.Joint {
		name += ", column by column"
	}
	return candidate{name: name, units: u, network: &n}
}

func (s shape) direct(joint bool, taps, level int, c cell) candidate {
	const maxOutputs = 384
	w := wiring{Steps: min(s.reach, maxOutputs, max(1, s.rows/3)), Joint: joint, Level: level}
	if joint {
		w.Steps = max(1, min(w.Steps, maxOutputs/s.cols))
	}
	return s.candidateOf(network{w, taps, 1, 1, c}, standard)
}

func (s shape) loop(joint bool, taps int, c cell) candidate {
	return s.candidateOf(network{wiring{Joint: joint}, taps, 1, 1, c}, standard)
}

// rowsForNonlinear is the least that polynomials and reservoirs are tried on.
const rowsForNonlinear = 100

// polynomials returns closed loops, each of the highest degree that a budget of
// monomials allows.
func (s shape) polynomials() (list []candidate) {
	const maxDegree = 24
	spacing := max(1, s.timescale/3)
	for _, p := range []struct{ taps, spacing, budget int }{
		{1, 1, 10}, {1, 1, 130}, {1, 1, 600}, {2, 1, 30}, {2, 1, 250}, {3, spacing, 300}, {4, spacing, 350}, {7, spacing, 350},
	} {
		degree := 1
		for degree < maxDegree && combin.Binomial(p.taps*s.cols+degree+1, degree+1) <= min(p.budget, s.rows/5) {
			degree++
		}
		if degree > 1 && s.rows >= rowsForNonlinear {
			list = append(list, s.candidateOf(network{wiring{Joint: true}, p.taps, p.spacing, degree, cell{}}, ranged))
		}
	}
	return list
}

// probes returns small reservoirs in a closed loop, with little memory and much.
func (s shape) probes() (list []candidate) {
	size, leak := min(s.rows/4, 200), 0.5
	for leak > 2/float64(s.timescale) && leak > slowestLeak {
		leak /= 2
	}
	for _, c := range []cell{{size, 0.3, 1, 0.25}, {size, 0.1, 1, 1}, {size, 0.9, 1, 0.25}, {size, 0.9, leak, 0.5}} {
		if s.rows >= rowsForNonlinear {
			list = append(list, s.loop(true, 1, c))
		}
	}
	return list
}

const slowestLeak = 1.0 / 32

// neighbours returns the probes that differ from one by a notch in one setting.
func (s shape) neighbours(c cell) (list []candidate) {
	radii := []float64{0.01, 0.1, 0.3, 0.6, 0.9, 1.2}
	add := func(ok bool, radius, leak, input float64) {
		if ok {
			list = append(list, s.loop(true, 1, cell{c.size, radius, leak, input}))
		}
	}
	i := slices.Index(radii, c.radius)
	add(i > 0, radii[max(i-1, 0)], c.leak, c.input)
	add(i < len(radii)-1, radii[min(i+1, len(radii)-1)], c.leak, c.input)
	add(c.leak > slowestLeak, c.radius, c.leak/2, c.input)
	add(c.leak < 1, c.radius, c.leak*2, c.input)
	add(true, c.radius, c.leak, c.input/2)
	add(true, c.radius, c.leak, c.input*2)
	return list
}

// enlarged returns a probe at full size.
func (s shape) enlarged(c cell) candidate {
	c.size = min(s.rows/3, 800)
	return s.loop(true, 1, c)
}

// reservoirs returns the candidates of the last round. A series with clear
// dynamics spends its time on closed loops, and gets few of them.
func (s shape) reservoirs(dynamics bool) []candidate {
	if s.rows < rowsForNonlinear {
		return nil
	}
	short, long, level := s.windows()
	size := min(s.rows/4, 300)
	fast, medium, slow := cell{size, 0.9, 1, 0.7}, cell{size, 0.9, 0.3, 0.7}, cell{size, 0.9, 0.08, 0.7}
	if dynamics {
		return []candidate{s.direct(true, s.jointly(short), 0, fast), s.direct(true, s.jointly(short), 0, medium)}
	}
	list := []candidate{
		s.direct(false, short, 0, fast), s.direct(false, short, 0, slow),
		s.direct(false, long, 0, medium), s.direct(false, long, level, medium), s.loop(false, long, cell{size, 0.8, 0.7, 0.7}),
	}
	if s.cols > 1 {
		list = append(list, s.direct(true, 1, 0, medium))
	}
	return s.alsoCompressed(list)
}
