package auto

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
)

// An Option is a setting of [Fit] or [Backtest].
type Option func(*options)

type options struct {
	known             mat.Matrix
	seasons           []int
	hinted            bool
	calendar          []int
	names, knownNames []string
	seed              int64
	progress          func(compile.Status)
	compile           []compile.Option
}

// Known gives columns whose future will be given too, such as prices or
// holidays, with a row for each row of the data. Row t helps predict row t.
func Known(columns mat.Matrix) Option { return func(o *options) { o.known = columns } }

// Seasons gives the periods, in rows, that the data may have: 12 for monthly
// data, or 24 and 168 for hourly. Those that the data does not cover twice are
// left out. By default they are found from the data; none means that it has none.
func Seasons(periods ...int) Option {
	return func(o *options) { o.seasons, o.hinted = slices.Clone(periods), true }
}

// Names gives names to the columns of the data and to the known ones. Either
// may be nil. The forecaster only keeps them, in its file too.
func Names(columns, known []string) Option {
	return func(o *options) { o.names, o.knownNames = slices.Clone(columns), slices.Clone(known) }
}

// Seed seeds the reservoirs. The default is 0.
func Seed(seed int64) Option { return func(o *options) { o.seed = seed } }

// Progress has report called after each candidate is tried and after each
// member is fitted, one call at a time. The status counts those, not rows.
func Progress(report func(compile.Status)) Option { return func(o *options) { o.progress = report } }

// Compile gives the options of every model, such as its device and precision.
func Compile(opts ...compile.Option) Option {
	return func(o *options) { o.compile = slices.Clone(opts) }
}
