package tune

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// A holdout is the data of a study, cut into the rows that are fitted and the
// forecasts that are scored.
type holdout struct {
	data    map[string]*mat.Dense // without NaN
	gapped  *mat.Dense            // the fitted rows of all inputs as given; nil if they have no NaN
	fitted  int                   // rows
	origins []int                 // the first row of each forecast, each past fitted
	horizon int
	truths  []*mat.Dense // with NaN
}

func newHoldout(s *Study, g *graph.Graph) (*holdout, error) {
	all, inputs, err := sideBySide(s.Data, g)
	if err != nil {
		return nil, err
	}
	rows, cols := all.Dims()
	held := int(math.Round(s.Holdout * float64(rows)))
	h := &holdout{data: map[string]*mat.Dense{}, fitted: rows - held, horizon: s.Horizon}
	places := held - s.Horizon
	if places < 1 {
		return nil, fmt.Errorf("a holdout of %v is %d of the %d rows, and must be more than the horizon of %d; raise holdout or lower horizon",
			s.Holdout, held, rows, s.Horizon)
	}
	n := min(s.Origins, places)
	for k := range n { // the last forecast ends with the data
		origin := rows - s.Horizon - (n-1-k)*(places-1)/max(n-1, 1)
		h.origins, h.truths = append(h.origins, origin), append(h.truths, all.Slice(origin, origin+s.Horizon, 0, inputs[0].Width).(*mat.Dense))
	}
	if !slices.ContainsFunc(h.truths, hasValue) {
		return nil, errors.New("every value that the forecasts would be scored on is missing; raise holdout")
	}

	// A straight line across a held-out gap would show a forecast its future.
	filled, err := series.Fill(all, series.Previous)
	if err == nil && slices.ContainsFunc(all.RawMatrix().Data[:h.fitted*cols], math.IsNaN) {
		h.gapped = all.Slice(0, h.fitted, 0, cols).(*mat.Dense)
		var bridged *mat.Dense
		if bridged, err = series.Fill(h.gapped, series.Linear); err == nil {
			filled.Copy(bridged)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the rows before the holdout: %w", err)
	}
	from := 0
	for _, in := range inputs {
		h.data[in.Name] = filled.Slice(0, rows, from, from+in.Width).(*mat.Dense)
		from += in.Width
	}
	return h, nil
}

func hasValue(m *mat.Dense) bool {
	for row := range series.Rows(m) {
		if slices.ContainsFunc(row, reals.Finite) {
			return true
		}
	}
	return false
}

// sideBySide checks a study's data, and joins that of the inputs that have any.
func sideBySide(data map[string][][]node.Measure, g *graph.Graph) (all *mat.Dense, inputs []graph.Input, err error) {
	rows := len(data[g.Inputs()[0].Name])
	for i, in := range g.Inputs() {
		switch n := len(data[in.Name]); {
		case n == 0 && (i == 0 || g.NeedsData(in.Name)):
			return nil, nil, fmt.Errorf("input %q is given no data", in.Name)
		case n == rows:
			inputs = append(inputs, in)
		case n > 0:
			return nil, nil, fmt.Errorf("the data of input %q has %d rows, but the series has %d", in.Name, n, rows)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if !slices.ContainsFunc(inputs, func(in graph.Input) bool { return in.Name == name }) {
			return nil, nil, fmt.Errorf("the data of %q has no rows, or no input of that name", name)
		}
	}
	var values []float64
	for t := range rows {
		for _, in := range inputs {
			row := data[in.Name][t]
			if len(row) != in.Width {
				return nil, nil, fmt.Errorf("row %d of input %q has %d values, want %d", t, in.Name, len(row), in.Width)
			}
			for _, v := range row {
				if values = append(values, float64(v)); math.IsInf(float64(v), 0) {
					return nil, nil, fmt.Errorf("row %d of input %q has %v", t, in.Name, v)
				}
			}
		}
	}
	return mat.NewDense(rows, len(values)/rows, values), inputs, nil
}

// rows returns the rows [from, to) of all the data.
func (h *holdout) rows(from, to int) compile.Data {
	part := compile.Data{}
	for name, m := range h.data {
		part[name] = m.Slice(from, to, 0, m.RawMatrix().Cols)
	}
	return part
}

// checkLoop refuses a graph that cannot learn and forecast its first input.
func checkLoop(g *graph.Graph) error {
	in, out := g.Inputs()[0], g.Outputs()[0]
	switch {
	case len(g.Readouts()) == 0:
		return errors.New("tuning needs a graph with a readout, to learn the next row")
	case g.Width(out) != in.Width:
		return fmt.Errorf("output %q has width %d, so it cannot forecast input %q, of width %d", out, g.Width(out), in.Name, in.Width)
	case slices.Contains(g.Drivers(), in.Name):
		return fmt.Errorf("no feedback edge feeds input %q, so its forecast would read the truth", in.Name)
	}
	return nil
}

func (h *holdout) checkWashout(g *graph.Graph) error {
	if h.fitted-2 < g.Washout() {
		return fmt.Errorf("too few rows: the holdout leaves %d, and a fit needs two more than the washout of %d", h.fitted, g.Washout())
	}
	return nil
}

func (h *holdout) fit(ctx context.Context, m *compile.Model) (*compile.Model, error) {
	g, data := m.Graph(), h.rows(0, h.fitted)
	var inputs []mat.Matrix
	for _, in := range g.Inputs() {
		inputs = append(inputs, data[in.Name])
	}
	var weights []float64
	if h.gapped != nil {
		weights = series.NextWeights(h.gapped, g.Inputs()[0].Width, series.LongestGap, g.Washout())
	}
	return m.FitWeighted(ctx, weights, inputs[0], inputs[1:]...)
}

// states runs on from the end of a fit, and returns for each origin the state
// before the last row that its forecast may read.
func (h *holdout) states(ctx context.Context, m *compile.Model) ([]compile.State, error) {
	end, err := m.End(ctx)
	if err != nil {
		return nil, err
	}
	var states []compile.State
	state, read := end[0], h.fitted
	for _, origin := range h.origins {
		if read < origin-1 {
			if _, state, err = m.RunFrom(ctx, state, h.rows(read, origin-1)); err != nil {
				return nil, err
			}
		}
		states, read = append(states, state), origin-1
	}
	return states, nil
}

// forecast runs all the origins as one batch, in stretches that double. After
// each it shows output 0 to look, with the truth in the rows still to come.
func (h *holdout) forecast(ctx context.Context, m *compile.Model, states []compile.State, look func([]*mat.Dense) error) error {
	const firstStretch = 16
	g := m.Graph()
	var lasts []compile.Data
	var forecasts []*mat.Dense
	for i, origin := range h.origins {
		lasts, forecasts = append(lasts, h.rows(origin-1, origin)), append(forecasts, mat.DenseCopyOf(h.truths[i]))
	}
	session := m.NewSession()
	defer session.Close()
	err := session.SetState(states...)
	if err == nil {
		_, err = session.Run(ctx, lasts...)
	}
	for from, to := 0, 0; from < h.horizon && err == nil; from = to {
		to = min(2*from+firstStretch, h.horizon)
		results, failure := session.Forecast(ctx, to-from, h.futures(g.Drivers(), from, to)...)
		if diverged, ok := errors.AsType[*compile.DivergenceError](failure); ok { // the first says enough
			diverged.Step += from
			return diverged
		} else if failure != nil {
			return failure
		}
		for i, r := range results {
			copy(forecasts[i].RawMatrix().Data[from*g.Inputs()[0].Width:], r[g.Outputs()[0]].RawMatrix().Data)
		}
		err = look(forecasts)
	}
	return err
}

// futures returns the rows [from, to) of the drivers, counted from each origin.
func (h *holdout) futures(drivers []string, from, to int) (futures []compile.Data) {
	for _, origin := range h.origins {
		future := h.rows(origin+from, origin+to)
		maps.DeleteFunc(future, func(name string, _ mat.Matrix) bool { return !slices.Contains(drivers, name) })
		futures = append(futures, future)
	}
	return futures
}
