package readout

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/node"
)

// A problem is one fit: its rows, the device that solves it, and its report so far.
type problem struct {
	Linear
	rows, features, targets int
	alpha                   float64
	report                  node.Report

	src   node.Source
	input backend.Device // where the chunks lie
	dev   backend.Device // input, or the CPU once over the bridge

	room    int          // bytes that copies of chunks may still take
	held    []node.Chunk // all the chunks, if they had room
	staging []float64
}

// newProblem starts a fit. The caller frees it.
func newProblem(l Linear, dev backend.Device, src node.Source, solver string, alpha Alpha) *problem {
	rows, features, targets := src.Dims()
	return &problem{
		Linear: l, rows: rows, features: features, targets: targets, alpha: float64(alpha), src: src, input: dev, dev: dev,
		report: node.Report{
			RequestedSolver: solver, Solver: solver, Rows: rows, Features: features, InputDevice: dev.Name(), SolveDevice: dev.Name(),
		},
	}
}

func (p *problem) free() {
	for _, c := range p.held {
		c.Features.X.Free()
	}
	p.held, p.room = nil, 0
}

// hold is for a solver that reads the rows several times. Each reading scans
// the reservoir anew, so the first keeps the chunks if they are few enough.
func (p *problem) hold() {
	const budget, mostChunks = 256 << 20, 32
	if room := min(budget, mostChunks*p.input.ChunkBytes()); p.rows <= room/(p.features+p.targets)/8 {
		p.room = room
	}
}

// each calls f for each chunk, on the input device.
func (p *problem) each(ctx context.Context, f func(node.Chunk) error) error {
	if p.held != nil {
		for _, c := range p.held {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := f(c); err != nil {
				return err
			}
		}
		return nil
	}
	for c, err := range p.src.Chunks(ctx) {
		if err == nil {
			p.report.InputPrecision = c.Features.X.Precision()
			p.keep(c)
			err = f(c)
		}
		if err != nil {
			p.free()
			return err
		}
	}
	return nil
}

// keep copies a chunk. Without room, here or on the device, it drops all copies.
func (p *problem) keep(c node.Chunk) {
	x := c.Features
	p.room -= 8 * x.Rows * (x.Cols + p.targets)
	if p.room < 0 {
		p.free()
		return
	}
	data, err := p.download(x)
	if err == nil {
		x.X, err = upload(p.input, x.X.Precision(), data)
	}
	if err != nil {
		p.free()
		return
	}
	x.Weights = slices.Clone(x.Weights)
	p.held = append(p.held, node.Chunk{Features: x, Targets: mat.DenseCopyOf(c.Targets)})
}

// download returns the values of x, which last until the next call.
func (p *problem) download(x backend.Design) ([]float64, error) {
	p.staging = slices.Grow(p.staging[:0], x.Rows*x.Cols)[:x.Rows*x.Cols]
	return p.staging, p.input.Download(p.staging, x.X)
}

// eachRow calls f, on the host, for each row that has weight.
func (p *problem) eachRow(ctx context.Context, f func(x, y []float64, weight float64) error) error {
	return p.each(ctx, func(c node.Chunk) error { return p.rowsOf(c, f) })
}

func (p *problem) rowsOf(c node.Chunk, f func(x, y []float64, weight float64) error) error {
	data, err := p.download(c.Features)
	for i := 0; i < c.Features.Rows && err == nil; i++ {
		if w := c.Features.Weights[i]; w > 0 {
			err = f(data[i*p.features:][:p.features], c.Targets.RawRowView(i), w)
		}
	}
	return err
}

// upload returns a new buffer with the data.
func upload(dev backend.Device, precision backend.Precision, data []float64) (backend.Buffer, error) {
	b, err := dev.Alloc(precision, len(data))
	if err != nil {
		return nil, err
	}
	if err := dev.Upload(b, data); err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// underdetermined reports whether there are fewer rows than unknowns.
func (p *problem) underdetermined() bool {
	return p.rows < p.features || p.Bias && p.rows == p.features
}

// epsilon is the spacing of numbers near 1 in the precision of the solve.
func (p *problem) epsilon() float64 {
	if p.report.SolvePrecision == backend.Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// smallestNormal returns the least number that has all the digits of a precision.
func smallestNormal(p backend.Precision) float64 {
	if p == backend.Float32 {
		return 0x1p-126
	}
	return 0x1p-1022
}

func (p *problem) warn(format string, args ...any) {
	p.report.Warnings = append(p.report.Warnings, fmt.Sprintf(format, args...))
}

// A centre is the means of the features and targets, or zeros without a bias.
type centre struct{ x, y []float64 }

func newCentre(features, targets int) centre {
	return centre{make([]float64, features), make([]float64, targets)}
}

// intercept returns b = ȳ − x̄·W.
func (c centre) intercept(w *mat.Dense) []float64 {
	b := slices.Clone(c.y)
	for i, mean := range c.x {
		floats.AddScaled(b, -mean, w.RawRowView(i))
	}
	return b
}

// finish returns the fit with the weights w, for data centred on c.
func (p *problem) finish(w *mat.Dense, c centre) (node.Fit, error) {
	intercept := c.intercept(w)
	if !reals.Finite(norm(w) + floats.Norm(intercept, 2)) {
		return node.Fit{}, errWeights
	}
	p.report.Alpha = p.alpha
	return node.Fit{Params: p.Params(w, intercept), Report: p.report.Clone()}, nil
}

// checkSquare refuses a matrix of order n that is past the limit.
func checkSquare(n int, of string) error {
	if err := node.CheckSize(n, n); err != nil {
		return fmt.Errorf("the Gram matrix of %d %s: %w", n, of, err)
	}
	return nil
}

func measure(v float64) *node.Measure { return new(node.Measure(v)) }

// ratio is a/b, but zero if a is.
func ratio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}
