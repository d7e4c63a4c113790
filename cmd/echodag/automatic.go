package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

// knownFlag names the columns whose future is given to the automatic forecaster.
type knownFlag struct {
	Known []string `placeholder:"NAME" help:"Columns whose future is known, such as prices or holidays. They help forecast the others."`
}

// A history is the data of the automatic forecaster.
type history struct {
	*dataset
	known int // columns, which come last

	// future has the last rows of the file, in which only those have values.
	future *dataset
}

// readHistory reads DATA for a new forecaster.
func (f dataFlags) readHistory(con *console, known []string) (*history, error) {
	data, err := f.readData(con, nil, append([]series.Option{series.LastColumns(known...)}, gaps...)...)
	return &history{dataset: data, known: len(known)}, err
}

// readHistoryOf reads DATA for a saved forecaster.
func (f dataFlags) readHistoryOf(con *console, known []string, forecaster *auto.Forecaster) (*history, error) {
	r, widths := forecaster.Report(), make([]int, 2)
	for i, in := range forecaster.Graph().Inputs() {
		widths[i] = in.Width
	}
	if known == nil || slices.Equal(folded(known), folded(r.Known)) {
		known = findable(r.Known)
	}
	if len(known) != widths[1] {
		return nil, f.Data.blame(fmt.Errorf("the forecaster takes %s, and --known names %d", plural(widths[1], "known column"), len(known)))
	}
	data, err := f.readData(con, findable(r.Columns), append([]series.Option{series.LastColumns(known...)}, gaps...)...)
	if err != nil {
		return nil, err
	}
	if data.width() != widths[0]+widths[1] {
		return nil, f.Data.blame(fmt.Errorf("it has %s, but the forecaster takes %d", data.found(), widths[0]+widths[1]))
	}
	if names := slices.Concat(r.Columns, r.Known); data.Names == nil && len(names) == data.width() {
		data.Names = names
	}
	return &history{dataset: data, known: len(known)}, nil
}

// cutFuture moves to h.future the last rows, if only known columns have values there.
func (h *history) cutFuture() {
	end, hasValue := h.rows(), func(v float64) bool { return !math.IsNaN(v) }
	for h.known > 0 && end > 1 && !slices.ContainsFunc(h.Values.RawRowView(end - 1)[:h.width()-h.known], hasValue) {
		end--
	}
	if end < h.rows() {
		h.future, h.dataset = h.slice(end, h.rows()), h.slice(0, end)
	}
}

// split returns the columns to forecast, and the known ones or nil.
func (h *history) split(d *dataset) (values, known mat.Matrix) {
	cols := d.width() - h.known
	if h.known == 0 {
		return d.Values, nil
	}
	return d.Values.Slice(0, d.rows(), 0, cols), d.Values.Slice(0, d.rows(), cols, d.width())
}

// splitNames returns their names, or nil.
func (h *history) splitNames() (values, known []string) {
	if cols := h.width() - h.known; h.Names != nil {
		return h.Names[:cols:cols], append([]string(nil), h.Names[cols:]...)
	}
	return nil, nil
}

// resultNames returns a name for each column of a forecast.
func (h *history) resultNames() []string {
	names, _ := h.splitNames()
	return columnNames("forecast", names, h.width()-h.known)
}

// options returns those of a fit to the history.
func (h *history) options(con *console, seed int64, opts []compile.Option) []auto.Option {
	_, known := h.split(h.dataset)
	return append(automatic(con, seed, opts), auto.Known(known), auto.Names(h.splitNames()), auto.Calendar(h.Time.Periods()...))
}

// automatic returns the options that a forecaster and a classifier share.
func automatic(con *console, seed int64, opts []compile.Option) []auto.Option {
	return []auto.Option{auto.Seed(seed), auto.Progress(con.progress.report), auto.Compile(quiet(opts)...)}
}

// fit fits a forecaster, and says what it chose.
func (h *history) fit(ctx context.Context, con *console, horizon int, seed int64, opts []compile.Option) (*auto.Forecaster, error) {
	values, _ := h.split(h.dataset)
	f, err := auto.Fit(ctx, values, horizon, h.options(con, seed, opts)...)
	if err != nil {
		return nil, h.file.blame(err)
	}
	r := f.Report()
	con.sayChoice(r)
	text := fmt.Sprintf("mean absolute error over %s on held-out rows: %s; naive %s", plural(r.Steps, "step"), short(r.Error), short(r.Naive))
	if r.Period > 1 {
		text += fmt.Sprintf(", seasonal naive (period %d) %s", r.Period, short(r.SeasonalNaive))
	}
	con.say("%s", text)
	return f, nil
}

func (con *console) sayChoice(r auto.Report) {
	if r.Used < r.Rows {
		con.say("note: the fit uses the last %d of %d rows", r.Used, r.Rows)
	}
	if r.Missing.Gaps > 0 {
		con.say("note: the fit starts afresh after %s", plural(r.Missing.Gaps, "long gap"))
	}
	con.noteOutliers(r.Missing)
	members := slices.DeleteFunc(r.Members, func(m auto.Member) bool { return m.Weight == 0 })
	con.say("chose %d of %d candidates; %.0f%% of the weight is on: %s", len(members), r.Candidates, 100*members[0].Weight, members[0].Name)
}

func (con *console) noteOutliers(m auto.Missing) {
	if m.Outliers > 0 {
		con.say("note: %s, far from the other values, treated as missing", plural(m.Outliers, "outlier"))
	}
}

// readPast reads DATA for a fit that needs no future.
func (f dataFlags) readPast(con *console, known []string) (*history, error) {
	h, err := f.readHistory(con, known)
	if err != nil {
		return nil, err
	}
	if h.cutFuture(); h.future != nil {
		con.say("%v: note: left out the last %s, with only the known columns", h.file, plural(h.future.rows(), "row"))
	}
	con.noteMissing(h.file, h.Missing)
	return h, nil
}
