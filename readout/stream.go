package readout

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// A Stream learns from plain matrices as they come, with [IncrementalRidge] or
// [RLS]. It serves one goroutine at a time.
type Stream struct {
	kind              node.Online
	data              dataSettings
	features, targets int
	updater           node.Updater
}

// NewStream returns a Stream that has seen no rows of so many features.
func NewStream(kind node.Kind, features int, opts ...DataOption) (*Stream, error) {
	step, err := trace(kind, features)
	if err != nil {
		return nil, err
	}
	online, ok := kind.(node.Online)
	if !ok {
		return nil, fmt.Errorf("readout %q cannot go on learning; use incremental_ridge or rls", kind.Name())
	}
	s := &Stream{kind: online, data: defaultData(), features: features, targets: widthOf(step)}
	if safely.Apply(&s.data, opts); s.data.dev == nil || s.data.weights != nil {
		return nil, errors.New("a stream needs a device, and takes row weights with each update")
	}
	if err := s.Restore(node.Fit{}); err != nil {
		return nil, err
	}
	return s, nil
}

// Update learns the rows of x and y, in order, with a weight for each row or
// none. If it fails, it has learned none of them.
func (s *Stream) Update(ctx context.Context, x, y mat.Matrix, weights ...float64) error {
	src, err := dataSettings{s.data.dev, weights}.source(x, y)
	if err != nil {
		return err
	}
	if src.features != s.features {
		return fmt.Errorf("the features have %d columns, want %d", src.features, s.features)
	}
	for c, failure := range src.chunks(ctx, len(src.weights)) { // one, so that it is all or nothing
		if err = failure; err == nil {
			err = s.updater.Update(ctx, c)
		}
	}
	return err
}

// Solution returns the weights for the rows so far, without a report. More rows
// may follow. An incremental ridge that has seen none gives [ErrNotFitted].
func (s *Stream) Solution(ctx context.Context) (*Solution, error) {
	params, err := s.updater.Params(ctx)
	if err != nil {
		return nil, err
	}
	return solutionOf(node.Fit{Params: params}, s.data.engine()), nil
}

// State returns the weights, their report, and all else that Restore needs.
func (s *Stream) State(ctx context.Context) (node.Fit, error) { return s.updater.Fit(ctx) }

// Restore returns the stream to a State, from which it continues with the same bits.
func (s *Stream) Restore(state node.Fit) error {
	u, err := s.kind.Resume(s.data.dev, s.features, state)
	if err != nil {
		return err
	}
	if s.updater != nil {
		s.updater.Free()
	}
	s.updater = u
	return nil
}

// Reset forgets all rows.
func (s *Stream) Reset() error { return s.Restore(node.Fit{}) }

// Merge adds the rows that another stream has seen. Both are of [IncrementalRidge],
// and agree in widths and bias.
func (s *Stream) Merge(other *Stream) error {
	if other == nil {
		return errors.New("the other stream is nil")
	}
	a, ours := s.updater.(*accumulator)
	b, theirs := other.updater.(*accumulator)
	switch {
	case !ours || !theirs:
		return errors.New("only streams of incremental_ridge can be merged")
	case a.features != b.features || a.targets != b.targets || a.Bias != b.Bias:
		return fmt.Errorf("a stream of %d features, %d targets and bias %v cannot take one of %d, %d and %v",
			a.features, a.targets, a.Bias, b.features, b.targets, b.Bias)
	}
	return a.merge(b)
}
