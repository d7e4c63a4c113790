package auto

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/ops"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/weights"
	"github.com/echodag/echodag/series"
)

// Names of the values in an encoder's graph, and of the views.
const (
	sequenceName = "sequence"
	valuesName   = "values"

	endsView      = "ends and mean"
	outlineView   = "outline"
	rhythmView    = "autocorrelation"
	reservoirView = "reservoirs"
	filterView    = "filters"
)

// An encoder turns a sequence of any length into one row of features: it runs a
// model over it, and pools the outputs over time.
type encoder struct {
	scaler series.Scaler
	model  *compile.Model
	pools  []*pool // those of a view are neighbours
}

// A draft is an encoder whose graph is being wired.
type draft struct {
	*graph.Graph
	in    graph.Value
	pools []*pool
	rng   *rand.Rand

	channels int
	length   int // the median
	budget   int // features in a view
}

func newEncoder(ctx context.Context, sequences []mat.Matrix, o *options) (*encoder, error) {
	e := &encoder{scaler: scalerOf(sequences)}
	lengths := make([]int, len(sequences))
	for i, m := range sequences {
		lengths[i] = lengthOf(m)
	}
	slices.Sort(lengths)
	d := &draft{
		Graph: graph.New(graph.Seed(o.seed), graph.Scale(series.Unscaled), graph.Washout(0)), rng: node.Seed(o.seed).Stream(filterView),
		channels: len(e.scaler), length: lengths[len(lengths)/2], budget: featureBudget(len(sequences)),
	}
	d.in = d.Input(sequenceName, 2*d.channels)
	d.addFrames()
	d.addReservoirs()
	d.addFilters()
	var err error
	if e.model, err = compile.Graph(d.Graph, modelOptions(o.compile)...); err != nil {
		return nil, err
	}
	e.pools = d.pools
	return e, e.chooseCuts(ctx, sequences, d.rng)
}

// featureBudget keeps the factorisation of a view to seconds: its cost is the
// greater of sequences and features, times the square of the lesser.
func featureBudget(sequences int) int {
	if sequences <= 1000 {
		return 6000
	}
	return 1500
}

// addFrames pools the data itself.
func (d *draft) addFrames() {
	columns := make([]int, d.channels)
	for j := range columns {
		columns[j] = j
	}
	d.Output(d.Add(valuesName, ops.Select(columns...), d.in))
	lags := []int{0}
	for lag := 1; lag <= d.length/2 && (len(lags)+1)*d.channels <= d.budget; lag += 1 + lag/4 {
		lags = append(lags, lag)
	}
	d.pools = append(d.pools,
		&pool{View: endsView, Source: valuesName, Parts: 1, Ends: true},
		&pool{View: outlineView, Source: valuesName, Parts: max(2, min(d.length, mostParts, d.budget/d.channels))},
		&pool{View: rhythmView, Source: valuesName, Lags: lags},
	)
}

// addReservoirs adds three, whose memories range from a few rows to a good part
// of a sequence.
func (d *draft) addReservoirs() {
	const parts = 3
	units, slowest := min(150, d.budget/(3*(parts+2))), min(0.2, 8/float64(d.length))
	for i := range 3 {
		name, leak := fmt.Sprintf("reservoir %d", i+1), math.Pow(slowest, float64(i)/2)
		d.Output(d.Add(name, reservoir.ESN(units, reservoir.Leak(leak),
			reservoir.FeedbackInit(weights.Random().Scale(1/math.Sqrt(float64(d.channels))))), d.in))
		d.pools = append(d.pools, &pool{View: reservoirView, Source: name, Parts: parts, Ends: true})
	}
}

// addFilters adds banks of random filters on delay lines, whose spacing grows
// until they span a sequence. They read the values and the changes in turn.
func (d *draft) addFilters() {
	const banks, mostChannels = 16, 12
	taps, units := min(9, max(2, d.length)), d.budget/(banks*cutsPerUnit*sumsPerCut)
	widest := max(1, float64(d.length-1)/float64(taps-1))
	for b := range banks {
		name, spacing := fmt.Sprintf("filters %d", b+1), int(math.Pow(widest, float64(b)/(banks-1)))
		columns := d.rng.Perm(d.channels)[:min(d.channels, mostChannels)]
		for j := range columns {
			columns[j] += b % 2 * d.channels
		}
		x := d.Add(name+" columns", ops.Select(columns...), d.in)
		x = d.Add(name+" taps", reservoir.NGRC(reservoir.Taps(taps), reservoir.Spacing(spacing), reservoir.Degree(1), reservoir.Constant(false)), x)
		d.Output(d.Add(name, ops.Dense(units, reservoir.Identity, ops.Weights(d.filters(taps, len(columns), units), nil)), x))
		d.pools = append(d.pools, &pool{View: filterView, Source: name, Skip: b / 2 % 2 * (taps - 1) * spacing, Cuts: cutsPerUnit})
	}
}

// filters draws weights that read a few channels each, and ignore their level.
func (d *draft) filters(taps, channels, units int) *mat.Dense {
	w, filter := mat.NewDense(taps*channels, units, nil), make([]float64, taps)
	for unit := range units {
		few := int(math.Pow(float64(channels+1), d.rng.Float64()))
		for _, j := range d.rng.Perm(channels)[:min(few, channels)] {
			for k := range filter {
				filter[k] = d.rng.NormFloat64()
			}
			floats.AddConst(-floats.Sum(filter)/float64(taps), filter)
			for k, v := range filter {
				w.Set(k*channels+j, unit, v)
			}
		}
	}
	return w
}

// chooseCuts sets each threshold to what its unit gave at a random time in a
// random training sequence, and so to a random quantile of the unit.
func (e *encoder) chooseCuts(ctx context.Context, sequences []mat.Matrix, rng *rand.Rand) error {
	const samples, timesInEach = 32, 8
	probes := map[string][][]float64{}
	for _, i := range rng.Perm(len(sequences))[:min(samples, len(sequences))] {
		var times []int
		for range timesInEach {
			times = append(times, rng.IntN(lengthOf(sequences[i])))
		}
		err := e.scan(ctx, sequences[i:i+1], func(_ int, c chunk) {
			for name, out := range c.outputs {
				for _, t := range times {
					if c.from <= t && t < c.to {
						probes[name] = append(probes[name], mat.Row(nil, t-c.from, out))
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	for _, p := range e.pools {
		rows := probes[p.Source]
		p.units = len(rows[0])
		for k := range p.Cuts * p.units {
			// A threshold that a value meets exactly would leave its side to rounding.
			p.cuts = append(p.cuts, rows[rng.IntN(len(rows))][k%p.units]+1e-6*(1+rng.Float64()))
		}
	}
	return nil
}

// A span is the columns of the features that belong to a view.
type span struct {
	view     string
	from, to int
}

func (e *encoder) views() (spans []span) {
	width := 0
	for i, p := range e.pools {
		if i == 0 || p.View != e.pools[i-1].View {
			spans = append(spans, span{p.View, width, width})
		}
		width += p.width()
		spans[len(spans)-1].to = width
	}
	return spans
}

func (e *encoder) width() int {
	spans := e.views()
	return spans[len(spans)-1].to
}
