package auto

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/atomicfile"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/strictjson"
)

// Names in a forecaster's file.
const (
	aboutKey      = "forecaster"
	historyTensor = "history" // columns × rows
	knownTensor   = "known"   // known columns × rows
	weightsTensor = "weights" // columns × stages × members
	missesTensor  = "errors"  // columns × origins × steps
)

// maxMembers bounds the work that a file can ask for.
const maxMembers = 128

func memberPrefix(m int) string { return fmt.Sprintf("member%d/", m) }

// Save writes the forecaster's file. If it fails, whatever was at path is untouched.
func (f *Forecaster) Save(path string) error { return atomicfile.Write(path, f.Encode) }

// Encode writes the forecaster as one safetensors file. It holds the rows of the
// training data that were used, so that a loaded forecaster can continue them.
func (f *Forecaster) Encode(w io.Writer) error {
	if len(f.members) == 0 {
		return errUnfitted
	}
	c := container.New()
	c.Mark(container.Forecaster)
	text, err := json.Marshal(about{f.report, f.members, f.blend.stages, f.fallback, f.negative, f.encodings})
	c.Fail(err)
	c.Meta[aboutKey] = string(text)
	put := func(name string, t []columns, shape ...int) {
		container.Put(c, name, slices.Concat(slices.Concat(t...)...), append(shape, len(t[0]), t[0].rows())...)
	}
	put(historyTensor, []columns{f.y})
	if len(f.known) > 0 {
		put(knownTensor, []columns{f.known})
	}
	put(weightsTensor, f.blend.weights, len(f.y))
	put(missesTensor, f.misses, len(f.y))
	for m, member := range f.members {
		if member.model != nil {
			c.Nest(memberPrefix(m), member.model.Encode)
		}
	}
	return c.Write(w)
}

// about is what a forecaster's file holds as JSON.
type about struct {
	Report    Report     `json:"report"`
	Members   []*member  `json:"members"`
	Stages    []int      `json:"stages"`
	Fallback  int        `json:"fallback"`
	Negative  []bool     `json:"negative"`
	Encodings []encoding `json:"encodings,omitempty"`
}

// Load reads a forecaster's file. The options are those of its models.
func Load(r io.Reader, opts ...compile.Option) (*Forecaster, error) {
	c, err := container.ReadAs(r, container.Forecaster)
	if err != nil {
		return nil, err
	}
	var a about
	if err := strictjson.Unmarshal([]byte(c.Meta[aboutKey]), &a); err != nil {
		return nil, fmt.Errorf("the forecaster's metadata: %w", err)
	}
	f := &Forecaster{report: a.Report, members: a.Members, fallback: a.Fallback, negative: a.Negative, encodings: a.Encodings}
	if err := f.take(c, a.Stages, opts); err != nil {
		return nil, fmt.Errorf("the forecaster's file is inconsistent: %w", err)
	}
	return f, nil
}

// take reads the tensors and the models, and checks the metadata against them.
func (f *Forecaster) take(c *container.File, stages []int, opts []compile.Option) error {
	cols, rows := len(f.negative), f.report.Used
	f.y = slices.Concat(takeColumns(c, historyTensor, cols, rows)...)
	if len(f.encodings) > 0 {
		f.known = slices.Concat(takeColumns(c, knownTensor, len(f.encodings), rows)...)
	}
	f.blend = blend{stages, takeColumns(c, weightsTensor, cols, len(stages), len(f.members))}
	if c.Err() != nil {
		return c.Err()
	}
	f.misses = takeColumns(c, missesTensor, cols, f.report.Origins, stages[len(stages)-1])
	if c.Err() != nil {
		return c.Err()
	}
	if err := f.check(); err != nil {
		return err
	}
	past := f.frame(f.y, f.known)
	for m, member := range f.members {
		var err error
		if member.Wiring != nil {
			member.model, err = compile.Decode(c.Unnest(memberPrefix(m)), echodag.Kinds(), modelOptions(opts)...)
		}
		if err == nil {
			err = member.check(past)
		}
		if err != nil {
			return fmt.Errorf("member %d: %w", m, err)
		}
	}
	if left := c.Names(); len(left) > 0 {
		c.Fail(fmt.Errorf("tensor %q belongs to no member", left[0]))
	}
	return c.Err()
}

// takeColumns removes a tensor, and cuts it along its last two dimensions.
func takeColumns(c *container.File, name string, shape ...int) []columns {
	values := container.Take[float64](c, name, shape...)
	if len(values) == 0 {
		c.Fail(fmt.Errorf("tensor %q is empty", name))
		return nil
	}
	all := columns(slices.Collect(slices.Chunk(values, shape[len(shape)-1])))
	return slices.Collect(slices.Chunk(all, shape[len(shape)-2]))
}

func (f *Forecaster) check() error {
	r, rows := f.report, f.y.rows()
	o := options{names: r.Columns, knownNames: r.Known}
	if len(f.known) > 0 {
		o.known = f.known.dense()
	}
	_, err := excerptOf("the history", f.y.dense(), o.known)
	badWeight := func(w float64) bool { return !(w >= 0 && w <= 1) }
	switch err = errors.Join(err, o.check(f.y.dense(), r.Horizon)); {
	case err != nil:
		return err
	case rows > recentRows(len(f.y)) || len(f.members) > maxMembers || slices.Contains(f.members, nil) || len(r.Members) != len(f.members):
		return errors.New("its rows or its members are not those of a fit")
	case !slices.Equal(r.Seasons, usableSeasons(r.Seasons, rows)) || f.fallback < 1 || f.fallback > rows:
		return errors.New("its seasons do not fit in its history")
	case !slices.IsSorted(f.blend.stages) || slices.ContainsFunc(slices.Concat(slices.Concat(f.blend.weights...)...), badWeight):
		return errors.New("its stages are out of order, or a weight is outside [0, 1]")
	case slices.ContainsFunc(f.encodings, func(e encoding) bool { return len(e.Levels) > maxLevels }):
		return errors.New("a known column has too many levels")
	}
	return nil
}

// check refuses a member that could not continue f.
func (m *member) check(f frame) error {
	cols, rows := len(f.y), f.y.rows()
	switch {
	case m.Period < 0 || m.Period > rows:
		return fmt.Errorf("its period of %d does not fit in the history", m.Period)
	case m.Period > 0 && m.Wiring == nil && m.Scales == nil:
		return nil
	case m.Period > 0 || len(m.Scales) != cols || m.Wiring == nil && len(m.Smoothers) != cols:
		return fmt.Errorf("it does not have the settings of %s", plural(cols, "column"))
	case slices.ContainsFunc(m.Scales, func(s scale) bool { return len(s.Effect) != len(f.drivers) || math.Mod(s.Power, 0.5) != 0 }):
		return errors.New("a scale does not suit the known columns")
	case slices.ContainsFunc(m.Smoothers, func(s smoother) bool { return len(s.Seasons) > len(f.seasons) }):
		return errors.New("it smooths more seasons than there are")
	case m.Wiring == nil:
		return nil
	}
	w, g := *m.Wiring, m.model.Graph()
	if min(w.Steps, w.Level, w.Span-1, w.Warm-1) < 0 || max(w.Steps, w.Level, w.Span, w.Warm) > rows+maxWarm {
		return errors.New("its windows do not fit in the history")
	}
	in, drivers, out := w.widths(f)
	if g.Width(seriesName) != in || g.Width(knownName) != drivers || !slices.Equal(g.Outputs(), []string{w.output()}) || g.Width(w.output()) != out {
		return errors.New("its graph does not have the inputs and the output that it needs")
	}
	return nil
}
