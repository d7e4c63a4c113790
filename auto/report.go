package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Report says what a forecaster chose, and how that scored.
type Report struct {
	Columns []string `json:"columns,omitempty"` // as given to [Names]
	Known   []string `json:"known,omitempty"`

	Rows    int     `json:"rows"`
	Used    int     `json:"rows_used"` // the last so many
	Missing Missing `json:"missing"`
	Seasons []int   `json:"seasons,omitempty"` // periods, ascending
	Horizon int     `json:"horizon"`

	// Candidates were tried from Origins rows, and scored on the first Steps
	// of the horizon: all, unless the rows are too few.
	Candidates int `json:"candidates"`
	Origins    int `json:"origins"`
	Steps      int `json:"steps"`

	// The mean absolute errors on those, over all columns. The forecaster's is
	// of weights that were chosen from other origins.
	Error         float64 `json:"error"`
	Naive         float64 `json:"naive_error"`
	SeasonalNaive float64 `json:"seasonal_naive_error"`

	// Period is that of the best seasonal-naive forecast, or 1 without a season.
	Period int `json:"period"`

	// Members has the heaviest first.
	Members []Member `json:"members"`
}

// A Member is one of the forecasts that a forecaster averages.
type Member struct {
	Name string `json:"name"`

	// Weight is the mean over the columns and the horizon. It is 0 for a member
	// that serves only later steps.
	Weight float64 `json:"weight"`
}

// Report returns what the forecaster chose.
func (f *Forecaster) Report() Report {
	r := f.report
	r.Columns, r.Known, r.Seasons, r.Members = slices.Clone(r.Columns), slices.Clone(r.Known), slices.Clone(r.Seasons), slices.Clone(r.Members)
	return r
}

// String returns a few lines for people to read.
func (r Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d candidates tried from %d origins; mean absolute error over %s: %.4g (naive %.4g",
		r.Candidates, r.Origins, plural(r.Steps, "step"), r.Error, r.Naive)
	if r.Period > 1 {
		fmt.Fprintf(&b, ", seasonal naive of period %d %.4g", r.Period, r.SeasonalNaive)
	}
	b.WriteString(")")
	if r.Missing.Outliers > 0 {
		fmt.Fprintf(&b, "\n%s, far from the other values, treated as missing", plural(r.Missing.Outliers, "outlier"))
	}
	for _, m := range r.Members {
		if m.Weight > 0 {
			fmt.Fprintf(&b, "\n%5.1f%%  %s", 100*m.Weight, m.Name)
		}
	}
	return b.String()
}

// meanError returns the error over the horizon and all columns.
func (s *search) meanError(p paths) (mean float64) {
	for j := range p {
		mean += s.losses(p, j, nil)[s.horizon-1] / float64(len(p))
	}
	return math.Min(mean, math.MaxFloat64)
}

func (s *search) compare(a, b *trial) int {
	return cmp.Compare(s.meanError(a.paths), s.meanError(b.paths))
}

// summarise completes the report. The trials start with the baselines.
func (f *Forecaster) summarise(s *search, trials []*trial, heldOut paths) {
	r, seasonal := &f.report, trials[0]
	if len(r.Seasons) > 0 {
		seasonal = slices.MinFunc(trials[1:1+len(r.Seasons)], s.compare)
	}
	r.Candidates, r.Origins, r.Steps, r.Period = len(trials), len(s.origins), s.horizon, seasonal.period
	r.Error, r.Naive, r.SeasonalNaive = s.meanError(heldOut), s.meanError(trials[0].paths), s.meanError(seasonal.paths)
	for m, weight := range f.blend.means(r.Horizon) {
		r.Members = append(r.Members, Member{f.members[m].Name, weight})
	}
	slices.SortStableFunc(r.Members, func(a, b Member) int { return cmp.Compare(b.Weight, a.Weight) })
}
