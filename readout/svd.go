package readout

import (
	"context"
	"errors"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/node"
)

// SVD returns a readout of the given width with W = V·diag(σ/(σ²+α))·UᵀY, where
// X = U·diag(σ)·Vᵀ. By default α = 0, which gives the least-squares solution of
// least norm, and Rcond = 1e-15. With a [Search], the data choose α.
func SVD(width int, opts ...SVDOption) node.Kind {
	return configured(svd{Linear: newLinear(width)}, opts, SVDOption.setSVD)
}

type svd struct {
	Linear
	Alpha  Alpha   `json:"alpha"`
	Search *Search `json:"search,omitzero"`
	decomposition
}

func (svd) Name() string { return "svd" }

func (s svd) Describe() []node.Setting {
	if s.Search != nil {
		return []node.Setting{{Name: "α", Value: "by " + s.Search.By.String()}}
	}
	return []node.Setting{setting("α", s.Alpha)}
}

func (s svd) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if s.Search != nil && s.Alpha != 0 {
		return nil, errors.New("alpha is given, but search would choose it; leave one out")
	}
	return s.checkedStep(b, in, s.Alpha.check(), s.Search.check(), s.check())
}

func (s svd) Fit(ctx context.Context, dev backend.Device, src node.Source) (node.Fit, error) {
	p := newProblem(s.Linear, dev, src, s.Name(), s.Alpha)
	if s.Search != nil {
		return s.Search.fit(ctx, p, s.decomposition)
	}
	path, err := s.path(ctx, p)
	if err != nil {
		return node.Fit{}, err
	}
	return path.fit(s.Alpha)
}
