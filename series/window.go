package series

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
)

// A Window is a stretch of one series with its targets. All windows of a series
// are views of one copy of it, so overlap costs no memory.
type Window struct {
	Input, Target *mat.Dense

	// Series is the index of the series, and Start that of Input's first row in it.
	Series, Start int

	// Washout is the number of leading rows that a loss should leave out.
	Washout int
}

// A WindowOption changes a setting of [Windows].
type WindowOption func(*windowSettings)

type windowSettings struct {
	stride, horizon, washout int
	targets                  []mat.Matrix
}

// Stride sets the number of rows from one window's start to the next. The
// default is 1.
func Stride(rows int) WindowOption { return func(s *windowSettings) { s.stride = rows } }

// Horizon sets how many rows the target lies after the input. The default is 1.
func Horizon(rows int) WindowOption { return func(s *windowSettings) { s.horizon = rows } }

// Washout sets [Window.Washout], which must be less than the length. The
// default is 0.
func Washout(rows int) WindowOption { return func(s *windowSettings) { s.washout = rows } }

// Targets gives each series its own targets, row for row. The [Horizon] does not
// move them.
func Targets(targets ...mat.Matrix) WindowOption {
	targets = slices.Clone(targets)
	return func(s *windowSettings) { s.targets = targets }
}

// Windows slides a window of the given length over each series in turn. The
// input is the rows [s, s+length), and the target is those rows moved by the
// [Horizon]. A series too short for one window is an error.
func Windows(data []mat.Matrix, length int, opts ...WindowOption) ([]Window, error) {
	s := windowSettings{stride: 1, horizon: 1}
	safely.Apply(&s, opts)
	if err := s.check(data, length); err != nil {
		return nil, fmt.Errorf("windows: %w", err)
	}
	var windows []Window
	for k, m := range data {
		input := mat.DenseCopyOf(m)
		target, shift := input, s.horizon
		if s.targets != nil {
			target, shift = mat.DenseCopyOf(s.targets[k]), 0
		}
		rows, _ := input.Dims()
		if shift > rows-length {
			return nil, fmt.Errorf("windows: series %d has %d rows, too few for a length of %d and a horizon of %d", k+1, rows, length, shift)
		}
		for n := range (rows-length-shift)/s.stride + 1 {
			start := n * s.stride
			windows = append(windows, Window{
				Input:  rowRange(input, start, start+length),
				Target: rowRange(target, start+shift, start+shift+length),
				Series: k, Start: start, Washout: s.washout,
			})
		}
	}
	return windows, nil
}

func (s *windowSettings) check(data []mat.Matrix, length int) error {
	switch {
	case len(data) == 0:
		return errors.New("there is no series")
	case length < 1 || s.stride < 1:
		return fmt.Errorf("the length and the stride must be at least 1, not %d and %d", length, s.stride)
	case s.horizon < 0:
		return fmt.Errorf("the horizon must be at least 0, not %d", s.horizon)
	case s.washout < 0 || s.washout >= length:
		return fmt.Errorf("the washout must be between 0 and %d, not %d", length-1, s.washout)
	case s.targets != nil && len(s.targets) != len(data):
		return fmt.Errorf("there are %d series but %d targets", len(data), len(s.targets))
	}
	_, width := safely.Dims(data[0])
	for k, m := range data {
		rows, cols := safely.Dims(m)
		if rows == 0 || cols == 0 {
			return fmt.Errorf("series %d is empty", k+1)
		}
		if cols != width {
			return fmt.Errorf("series %d has %d columns but the first has %d", k+1, cols, width)
		}
		if s.targets == nil {
			continue
		}
		_, want := safely.Dims(s.targets[0])
		if r, c := safely.Dims(s.targets[k]); r != rows || c != want {
			return fmt.Errorf("the targets of series %d are %d×%d, not %d×%d", k+1, r, c, rows, want)
		}
	}
	return nil
}
