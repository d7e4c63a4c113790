package readout

import (
	"context"
	"errors"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// Auto returns a readout of the given width that minimises the ridge objective
// by the quickest solver that proves accurate on the data. For n rows and F
// features it tries, in order:
//
//	n ≥ F          primal, qr, svd
//	n < F, α > 0   dual, svd
//	n < F, α = 0   svd
//
// Every solver uses exactly the given α, 1e-6 by default, and none truncates
// unless α = 0. The default Rcond is ε·max(n, F). Memory does not grow with n.
// The report says which solver was used, and why the others were not.
func Auto(width int, opts ...AutoOption) node.Kind {
	return configured(auto{Linear: newLinear(width), Alpha: 1e-6}, opts, AutoOption.setAuto)
}

// A Method is a solver of [Auto], as an option. One that is forced is never
// swapped: where Auto would pass it over, the fit fails with a [RefusedError]
// or, if only the accuracy of the normal equations is in doubt, warns.
type Method uint8

// The methods.
const (
	Automatic   Method = iota
	ForcePrimal        // Cholesky of XᵀX + αI, refined against the data
	ForceDual          // Cholesky of XXᵀ + αI, refined against the data
	ForceQR            // QR of [X; √α·I]
	ForceSVD           // SVD of X
)

var methods = strictjson.Enum[Method]{What: "solver", Names: []string{"auto", "primal", "dual", "qr", "svd"}}

func (m Method) setAuto(a *auto) { a.Solver = m }

func (m Method) String() string { return methods.String(m) }

// MarshalText returns the word for m in a graph file.
func (m Method) MarshalText() ([]byte, error) { return methods.Marshal(m) }

// UnmarshalText is the inverse of MarshalText.
func (m *Method) UnmarshalText(text []byte) error { return methods.Unmarshal(m, text) }

type auto struct {
	Linear
	Alpha  Alpha  `json:"alpha"`
	Solver Method `json:"solver"`
	decomposition
}

func (auto) Name() string { return "auto" }

func (a auto) Describe() []node.Setting {
	return []node.Setting{setting("α", a.Alpha), {Name: "solver", Value: a.Solver.String()}}
}

func (a auto) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return a.checkedStep(b, in, a.Alpha.check(), methods.Check(a.Solver), a.check())
}

func (a auto) Fit(ctx context.Context, dev backend.Device, src node.Source) (fit node.Fit, err error) {
	s := attempts{auto: a, p: newProblem(a.Linear, dev, src, a.Solver.String(), a.Alpha)}
	defer s.p.free()
	if _, err := s.p.workIn(a.Precision); err != nil {
		return fit, err
	}
	for _, m := range s.order() {
		s.p.report.Solver = m.String()
		fit, err = s.solve(ctx, m)
		refusal, refused := errors.AsType[*RefusedError](err)
		if !refused {
			break
		}
		s.p.report.Fallbacks = append(s.p.report.Fallbacks, m.String()+": "+refusal.Reason)
	}
	return fit, err
}

func (a auto) rcondFor(p *problem) float64 {
	return a.rcond(p.epsilon() * float64(max(p.rows, p.features)))
}

// attempts are the solvers that one fit tries.
type attempts struct {
	auto
	p       *problem
	reduced *reduced // which one solver leaves to the next
}

func (s *attempts) order() []Method {
	switch {
	case s.Solver != Automatic:
		return []Method{s.Solver}
	case s.p.rows >= s.p.features:
		return []Method{ForcePrimal, ForceQR, ForceSVD}
	case s.Alpha > 0:
		return []Method{ForceDual, ForceSVD}
	}
	return []Method{ForceSVD}
}

func (s *attempts) solve(ctx context.Context, m Method) (_ node.Fit, err error) {
	p, forced := s.p, s.Solver != Automatic
	switch m {
	case ForcePrimal:
		return p.primal(ctx, forced)
	case ForceDual:
		if err := checkSquare(p.rows, "rows"); err != nil {
			return node.Fit{}, err
		}
		if s.reduced, err = p.gather(ctx); err != nil {
			return node.Fit{}, err
		}
		return p.dual(ctx, s.reduced, forced)
	}
	engine, err := p.engine(orthogonalFactorisations)
	if err == nil && s.reduced == nil {
		s.reduced, err = p.reduce(ctx, engine)
		p.free()
	}
	if err != nil {
		return node.Fit{}, err
	}
	if m == ForceQR {
		return p.qr(ctx, engine, s.reduced, s.rcondFor(p))
	}
	return p.svd(ctx, engine, s.reduced, s.rcondFor(p))
}
