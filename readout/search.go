package readout

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// A Search is an option that has the data choose α, for all targets together.
// The fit then uses all the rows, and its report gives the α chosen.
type Search struct {
	By Criterion `json:"by"`

	// Fraction is the share of the rows that HeldOut takes from the end, in
	// (0, 1). GCV takes none.
	Fraction float64 `json:"fraction,omitzero"`

	// Alphas are the candidates. Nil means those of [Path.Alphas].
	Alphas []float64 `json:"alphas,omitzero"`
}

// A Criterion says which α is best.
type Criterion uint8

// The criteria.
const (
	GCV     Criterion = iota // generalised cross-validation, as in [Path.GCV]
	HeldOut                  // the squared error on the last rows, of a fit to the others
)

var criteria = strictjson.Enum[Criterion]{What: "criterion", Names: []string{"gcv", "held_out"}}

func (c Criterion) String() string { return criteria.String(c) }

// MarshalText returns the word for c in a graph file.
func (c Criterion) MarshalText() ([]byte, error) { return criteria.Marshal(c) }

// UnmarshalText is the inverse of MarshalText.
func (c *Criterion) UnmarshalText(text []byte) error { return criteria.Unmarshal(c, text) }

func (s Search) setSVD(k *svd) {
	s.Alphas = slices.Clone(s.Alphas)
	k.Search = &s
}

func (s *Search) check() error {
	switch {
	case s == nil:
		return nil
	case s.By == GCV && s.Fraction != 0:
		return errors.New(`search: fraction is given, but "gcv" holds out no rows`)
	case s.By == HeldOut && !(s.Fraction > 0 && s.Fraction < 1):
		return fmt.Errorf("search: fraction must be in (0, 1), not %v", s.Fraction)
	case s.Alphas != nil && len(s.Alphas) == 0:
		return errors.New("search: alphas is empty")
	}
	for _, alpha := range s.Alphas {
		if err := atLeastZero("search: each of alphas", alpha); err != nil {
			return err
		}
	}
	return criteria.Check(s.By)
}

func (s *Search) fit(ctx context.Context, p *problem, settings decomposition) (node.Fit, error) {
	p.report.AlphaBy = s.By.String()
	if s.By == HeldOut {
		return s.holdOut(ctx, p, settings)
	}
	path, err := settings.path(ctx, p)
	if err != nil {
		return node.Fit{}, err
	}
	return path.fit(Alpha(s.best(path, path.rootGCV)))
}

// best returns the first candidate of least score.
func (s *Search) best(path *Path, score func(alpha float64) float64) float64 {
	alphas := s.Alphas
	if alphas == nil {
		alphas = path.Alphas()
	}
	scores := make([]float64, len(alphas))
	for i, alpha := range alphas {
		scores[i] = score(alpha)
	}
	return alphas[floats.MinIdx(scores)]
}

// holdOut reduces the two parts of the rows in one pass.
func (s *Search) holdOut(ctx context.Context, p *problem, settings decomposition) (node.Fit, error) {
	engine, rcond, err := settings.start(p)
	if err != nil {
		return node.Fit{}, err
	}
	last := int(math.Ceil(s.Fraction * float64(p.rows)))
	if last == p.rows {
		return node.Fit{}, fmt.Errorf("search: a fraction of %v holds out all %d rows; lower it", s.Fraction, p.rows)
	}
	early, err := p.newReducer(engine, p.blockRows(p.rows-last))
	if err != nil {
		return node.Fit{}, err
	}
	late, err := p.newReducer(engine, p.blockRows(last))
	if err != nil {
		return node.Fit{}, err
	}
	left := p.rows
	if err := p.eachRow(ctx, func(x, y []float64, w float64) error {
		if left--; left < last {
			return late.add(ctx, x, y, w)
		}
		return early.add(ctx, x, y, w)
	}); err != nil {
		return node.Fit{}, err
	}
	train, err := early.result(ctx)
	if err != nil {
		return node.Fit{}, err
	}
	test, err := late.result(ctx)
	if err != nil {
		return node.Fit{}, err
	}
	path, err := newPath(ctx, p, engine, train, rcond)
	if err != nil {
		return node.Fit{}, err
	}
	p.alpha = s.best(path, path.missOn(test))
	all, err := p.merge(ctx, engine, train, test)
	if err != nil {
		return node.Fit{}, err
	}
	return p.svd(ctx, engine, all, rcond)
}
