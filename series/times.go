package series

import (
	"errors"
	"fmt"
	"time"
)

// maxHorizon turns a mistyped horizon into an error instead of a failed allocation.
const maxHorizon = 100_000_000

// ErrNoStep is the error of [Times.Continue] for times that repeat, are unevenly
// spaced or are too few to show a step.
var ErrNoStep = errors.New("the times have no regular step")

// Times is the time column of a table.
type Times struct {
	// Name is the column's name, or empty if it has none.
	Name string

	// Labels has one label per row, as the file spells it.
	Labels []string

	// Dates has the moment of each row, or is nil if the times are plain numbers.
	// Its clock reads as the label does. Labels without a year start in year 0.
	Dates []time.Time

	// Numbers has the time of each row if Dates is nil.
	Numbers []float64

	// after appends to dst the time k ≥ 1 steps after the last. It is nil if there
	// is no regular step.
	after func(dst *Times, k int)
}

// Continue returns the times of the given number of rows after the file's last,
// in the file's spelling. The step is a duration, a number of calendar months,
// the next of the weekdays and hours that the file keeps to, or a plain number;
// gaps in the file do no harm. The error is [ErrNoStep] if there is none, or if
// t is nil.
func (t *Times) Continue(rows int) (*Times, error) {
	if rows < 0 || rows > maxHorizon {
		return nil, fmt.Errorf("cannot continue the times by %d rows", rows)
	}
	if t == nil || t.after == nil {
		return nil, ErrNoStep
	}
	after := t.after
	next := &Times{Name: t.Name, after: func(dst *Times, k int) { after(dst, rows+k) }}
	for k := range rows {
		after(next, k+1)
	}
	return next, nil
}

// Slice returns the times of the rows [from, to), which share t's memory, or nil
// if t is nil. They continue as t does.
func (t *Times) Slice(from, to int) *Times {
	if t == nil {
		return nil
	}
	part := &Times{Name: t.Name, Labels: t.Labels[from:to:to]}
	if t.Dates != nil {
		part.Dates = t.Dates[from:to:to]
	} else if t.Numbers != nil {
		part.Numbers = t.Numbers[from:to:to]
	}
	if t.after != nil {
		part.after = func(dst *Times, k int) {
			if i := to - 1 + k; i < len(t.Labels) {
				dst.add(t, i)
			} else {
				t.after(dst, i+1-len(t.Labels))
			}
		}
	}
	return part
}

// add appends row i of other times.
func (t *Times) add(other *Times, i int) {
	t.Labels = append(t.Labels, other.Labels[i])
	if other.Dates != nil {
		t.Dates = append(t.Dates, other.Dates[i])
	} else {
		t.Numbers = append(t.Numbers, other.Numbers[i])
	}
}
