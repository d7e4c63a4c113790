package reservoir

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir/internal/bounds"
	"github.com/echodag/echodag/reservoir/internal/draw"
	"github.com/echodag/echodag/reservoir/internal/entries"
)

// Legendre returns the delay cell of Voelker et al. (2019). For each column x of
// its one source it keeps order values, by the exact step of
//
//	θ·m' = A·m + B·x,  B[i] = (2i+1)(−1)ⁱ,  A[i][j] = −(2i+1)·(1 if i < j, else (−1)^(i−j)),
//
// with x held for a time dt. They describe the last θ units of time in Legendre
// polynomials: x(t − rθ) ≈ Σ m[i]·Pᵢ(2r − 1) for r in [0, 1]. The output has the m
// of one column after another.
//
// Nothing is drawn. The parameters "recurrent" and "feedback" are the matrices of
// the step, with a block for each column. By default θ = 100 and dt = 1.
func Legendre(order int, opts ...LegendreOption) node.Kind {
	c := legendre{Order: order, Window: 100, Dt: 1}
	safely.Apply(&c, opts)
	return c
}

// A LegendreOption changes a setting of a [Legendre] cell.
type LegendreOption func(*legendre)

// Window sets the time θ > 0 that the cell remembers.
func Window(theta float64) LegendreOption { return func(c *legendre) { c.Window = theta } }

// SampleTime sets the time dt > 0 between two rows, in the unit of [Window].
func SampleTime(dt float64) LegendreOption { return func(c *legendre) { c.Dt = dt } }

const (
	maxOrder = 1 << 11 // the exponential takes tens of dense products
	maxNorm  = 1 << 20 // of its argument, past which repeated squaring loses the result
)

type legendre struct {
	Order  int     `json:"order"`
	Window float64 `json:"window"`
	Dt     float64 `json:"dt"`
}

func (legendre) Name() string { return "legendre" }

func (c legendre) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	if len(in) != 1 {
		return nil, fmt.Errorf("a Legendre cell reads one source, not %d; concatenate them first", len(in))
	}
	q, channels := c.Order, in[0].Width()
	if err := c.check(channels); err != nil {
		return nil, err
	}
	exp := sync.OnceValue(c.exponential)
	// blocks repeats the columns [from, from+n) of the exponential along a diagonal.
	blocks := func(name string, from, n int) node.Param {
		return node.Param{Name: name, Rows: channels * q, Cols: channels * n, Init: func(node.Seed) (*backend.Matrix, error) {
			list, block := entries.New(channels*q, channels*n, channels*q*n), exp()
			for i := range channels * q {
				for j := range n {
					list.Add(i, i/q*n+j, block.At(i%q, from+j))
				}
			}
			return list.Smallest(), nil
		}}
	}
	p := b.Product(blocks("feedback", q, 1), in[0])
	return []node.Value{b.State(channels*q, func(m node.Value) node.Value {
		return b.Add(p, b.Product(blocks("recurrent", 0, q), m))
	})}, nil
}

func (c legendre) check(channels int) error {
	squared := float64(c.Order) * float64(c.Order)
	norm := squared * (c.Dt / c.Window) // of each column of the argument
	return cmp.Or(
		bounds.Require(c.Order >= 1 && c.Order <= maxOrder, "order", fmt.Sprintf("in [1, %d]", maxOrder), c.Order),
		bounds.Positive("window", c.Window),
		bounds.Positive("dt", c.Dt),
		bounds.Require(norm <= maxNorm, "order²·dt/window", fmt.Sprint("at most ", maxNorm), norm),
		bounds.Count(float64(channels)*squared, "order"))
}

// exponential returns exp(dt/θ·[[A, B], [0, 0]]), whose top blocks make the step.
func (c legendre) exponential() *mat.Dense {
	q := c.Order
	arg, exp := mat.NewDense(q+1, q+1, nil), new(mat.Dense)
	for i := range q {
		size := float64(2*i+1) * (c.Dt / c.Window)
		for j := range q {
			arg.Set(i, j, -size*draw.Parity(max(i-j, 0)))
		}
		arg.Set(i, q, size*draw.Parity(i))
	}
	exp.Exp(arg)
	return exp
}

func (c legendre) Describe() []node.Setting {
	return []node.Setting{{Name: "order", Value: strconv.Itoa(c.Order)}, number("window", c.Window), number("dt", c.Dt)}
}
