package cuda

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

const f64 = backend.Float64

// moment returns the product of a design's transpose with an operand yet to be set.
func (t *task) moment(d backend.Design) kernel.Multiply {
	a := t.view(d.X, d.X.Precision(), d.Rows, d.Cols).ByColumns()
	a.Shift = t.stage(kernel.Bytes(d.Shift))
	return kernel.Multiply{A: a, Weights: t.stage(kernel.Bytes(d.Weights)), Depth: d.Rows}
}

// stageDense returns a scratch copy of m.
func (t *task) stageDense(m *mat.Dense) kernel.View {
	raw := m.RawMatrix()
	if raw.Stride != raw.Cols {
		raw = mat.DenseCopyOf(m).RawMatrix()
	}
	return kernel.View{Data: t.stage(kernel.Bytes(raw.Data[:raw.Rows*raw.Cols])), Stride: raw.Cols}
}

// downloadDense returns the first rows of v.
func (t *task) downloadDense(v kernel.View, rows int) *mat.Dense {
	m := mat.NewDense(rows, v.Stride, nil)
	t.download(kernel.Bytes(m.RawMatrix().Data), v.Data)
	return m
}

// Gram implements [backend.Algebra].
func (d *Device) Gram(g backend.Buffer, design backend.Design) error {
	if err := design.Check(); err != nil {
		return err
	}
	return d.do(func(t *task) {
		n, p := design.Cols, design.X.Precision()
		m, out := t.moment(design), t.view(g, f64, n, n)
		m.B, m.Sum = m.A, kernel.Sum{Out: out, Addend: out, M: n, N: n, Lower: 1, Scale: 1}
		t.multiply(m, p, p, f64)
	})
}

// Cross implements [backend.Algebra].
func (d *Device) Cross(design backend.Design, y *mat.Dense) (*mat.Dense, error) {
	if err := design.Check(); err != nil {
		return nil, err
	}
	rows, cols := y.Dims()
	if rows != design.Rows {
		return nil, fmt.Errorf("cuda: %d rows of targets for %d rows of features", rows, design.Rows)
	}
	var cross *mat.Dense
	err := d.do(func(t *task) {
		m, out := t.moment(design), kernel.View{Data: t.alloc(design.Cols * cols * f64.Size()), Stride: cols}
		m.B, m.Sum = t.stageDense(y).ByColumns(), kernel.Sum{Out: out, M: design.Cols, N: cols, Scale: 1}
		t.multiply(m, design.X.Precision(), f64, f64)
		cross = t.downloadDense(out, design.Cols)
	})
	if err != nil {
		return nil, err
	}
	return cross, nil
}

// Multiply implements [backend.Algebra]. The kernel shifts only the columns of a
// transposed operand, so here every row starts from −s·m.
func (d *Device) Multiply(design backend.Design, m *mat.Dense) (product *mat.Dense, err error) {
	if err := design.Check(); err != nil {
		return nil, err
	}
	rows, cols := m.Dims()
	if rows != design.Cols {
		return nil, fmt.Errorf("cuda: a product with %d features needs a matrix of as many rows", design.Cols)
	}
	start := make([]float64, cols)
	for i, s := range design.Shift {
		floats.AddScaled(start, -s, m.RawRowView(i))
	}
	err = d.do(func(t *task) {
		p, out := design.X.Precision(), kernel.View{Data: t.alloc(design.Rows * cols * f64.Size()), Stride: cols}
		t.multiply(kernel.Multiply{
			A: t.view(design.X, p, design.Rows, rows).ByRows(), B: t.stageDense(m).ByColumns(), Depth: rows,
			Sum: kernel.Sum{Out: out, Addend: kernel.View{Data: t.stage(kernel.Bytes(start))}, M: design.Rows, N: cols, Scale: 1},
		}, p, f64, f64)
		product = t.downloadDense(out, design.Rows)
	})
	return product, err
}

// subtract takes the product of a and b, over the given depth, from the m×n matrix out.
func (t *task) subtract(out kernel.View, m, n int, a, b kernel.Operand, depth int, lower bool) {
	sum := kernel.Sum{Out: out, Addend: out, M: m, N: n, Lower: kernel.BoolOf(lower), Scale: -1}
	if m > 0 {
		t.multiply(kernel.Multiply{A: a, B: b, Sum: sum, Depth: depth}, f64, f64, f64)
	}
}

// Cholesky implements [backend.Algebra]. For each panel of columns it factors
// the block on the diagonal, solves for the rows below, and updates the rest.
func (d *Device) Cholesky(g backend.Buffer, n int, alpha float64) (pivot float64, err error) {
	err = d.do(func(t *task) {
		a := t.view(g, f64, n, n)
		if !t.ok() {
			return
		}
		diagonal := t.alloc(n * f64.Size())
		t.launch(kernel.ShiftDiagonal{G: a, Diagonal: diagonal, N: n, Alpha: alpha}.Launch())
		for j := 0; j < n; j += kernel.Panel {
			k := min(j+kernel.Panel, n)
			block, below := a.From(f64, j, j), a.From(f64, k, j)
			t.launch(kernel.FactorPanel{G: block, Diagonal: diagonal.Add(j * f64.Size()), N: k - j}.Launch())
			t.launch(kernel.Substitute{L: block.Strided(), B: below.Strided().T(), N: k - j, Cols: n - k}.Launch())
			t.subtract(a.From(f64, k, k), n-k, n-k, below.ByRows(), below.ByRows(), k-j, true)
		}
		pivots := make([]float64, n)
		t.download(kernel.Bytes(pivots), diagonal)
		if pivot = slices.Min(pivots); pivot < 0 {
			t.fail(backend.ErrNotPositiveDefinite)
		}
	})
	if err != nil {
		return 0, err
	}
	return pivot, nil
}

// Solve implements [backend.Algebra].
func (d *Device) Solve(l backend.Buffer, b *mat.Dense) error {
	if b.IsEmpty() {
		return errors.New("cuda: there is nothing to solve for")
	}
	n, cols := b.Dims()
	return d.do(func(t *task) {
		a, x := t.view(l, f64, n, n), t.stageDense(b)
		for j := 0; j < n; j += kernel.Panel { // x = L⁻¹·x
			k := min(j+kernel.Panel, n)
			done := x.From(f64, j, 0)
			t.launch(kernel.Substitute{L: a.From(f64, j, j).Strided(), B: done.Strided(), N: k - j, Cols: cols}.Launch())
			t.subtract(x.From(f64, k, 0), n-k, cols, a.From(f64, k, j).ByRows(), done.ByColumns(), k-j, false)
		}
		t.substituteBack(a, x, n, cols)
		if solution := t.downloadDense(x, n); t.ok() {
			b.Copy(solution)
		}
	})
}

// substituteBack overwrites the n×cols matrix x with L⁻ᵀ·x, for L in a.
func (t *task) substituteBack(a, x kernel.View, n, cols int) {
	for k := n; k > 0; k -= kernel.Panel {
		j := max(k-kernel.Panel, 0)
		// Read from its last element backwards, Lᵀ is a lower triangle too.
		t.launch(kernel.Substitute{
			L: kernel.Strided{Data: a.From(f64, k-1, k-1).Data, Down: -1, Right: -n},
			B: kernel.Strided{Data: x.From(f64, k-1, 0).Data, Down: -cols, Right: 1},
			N: k - j, Cols: cols,
		}.Launch())
		t.subtract(x, j, cols, a.From(f64, j, 0).ByColumns(), x.From(f64, j, 0).ByColumns(), k-j, false)
	}
}

// Invert implements [backend.Algebra].
func (d *Device) Invert(l backend.Buffer, n int) (inverse *mat.Dense, err error) {
	err = d.do(func(t *task) {
		a := t.view(l, f64, n, n)
		if !t.ok() {
			return
		}
		x := kernel.View{Data: t.alloc(n * n * f64.Size()), Stride: n}
		t.zero(x.Data, n*n*f64.Size())
		t.launch(kernel.ShiftDiagonal{G: x, Diagonal: t.alloc(n * f64.Size()), N: n, Alpha: 1}.Launch())
		t.substituteBack(a, x, n, n)
		inverse = t.downloadDense(x, n)
	})
	return inverse, err
}
