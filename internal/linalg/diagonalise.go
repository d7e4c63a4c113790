package linalg

import (
	"context"
	"errors"
	"math"

	"github.com/echodag/echodag/internal/ints"
	"github.com/echodag/echodag/internal/kernel"
)

// A rotor applies sweeps of plane rotations to the rows of a matrix. It collects
// many, so that a panel takes them all while it is in the cache.
type rotor[T kernel.Float] struct {
	x      panels[T]
	turns  []T
	sweeps []sweep
}

// A sweep starts at a row of the matrix, and at a place in rotor.turns.
type sweep struct{ row, start int }

func (r *rotor[T]) begin(row int) {
	if r.x.vectors > 0 {
		r.sweeps = append(r.sweeps, sweep{row, len(r.turns)})
	}
}

func (r *rotor[T]) add(c, s float64) {
	if r.x.vectors > 0 {
		r.turns = append(r.turns, T(c), T(s))
	}
}

// batch is the length of rotor.turns from which they are applied.
const batch = 1 << 14

func (e Engine[T]) flush(r *rotor[T]) {
	e.Team.Each(ints.CeilDiv(r.x.vectors, r.x.width), func(_, task int) {
		panel := r.x.piece(task*r.x.width, 0, r.x.length)
		for i, s := range r.sweeps {
			end := len(r.turns)
			if i+1 < len(r.sweeps) {
				end = r.sweeps[i+1].start
			}
			e.Kernels.Rotate(panel[s.row*r.x.width:], r.turns[s.start:end])
		}
	})
	r.turns, r.sweeps = r.turns[:0], r.sweeps[:0]
}

// diagonalise turns the matrix from bidiagonalise into a diagonal one, Uᵀ·B·V,
// by implicit QR steps. It multiplies left by Uᵀ and right by Vᵀ.
func (e Engine[T]) diagonalise(ctx context.Context, b bidiagonal, left, right *rotor[T]) error {
	room := batch + 4*len(b.d) // the first step follows flip without a flush
	scratch, release := borrow[T](2 * room)
	defer release()
	left.turns, right.turns = scratch[:0:room], scratch[room:room]
	flip(b, left)
	d, eps, tiny := b.d, epsilon[T]()/2, negligible[T]()
	for hi, steps := len(d)-1, 0; hi > 0; {
		lo, singular := hi, math.Abs(d[hi]) <= tiny
		for ; lo > 0 && math.Abs(b.e[lo-1]) > max(tiny, eps*(math.Abs(d[lo-1])+math.Abs(d[lo]))); lo-- {
			singular = singular || math.Abs(d[lo-1]) <= tiny
		}
		if lo > 0 {
			b.e[lo-1] = 0
		}
		if lo == hi {
			hi--
			continue
		}
		if steps++; steps > 30*len(d) { // about two for each value are usual
			return errors.New("linalg: the singular values did not converge")
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		left.begin(lo)
		right.begin(lo)
		if part := (bidiagonal{d[lo : hi+1], b.e[lo:hi]}); singular {
			deflate(part, tiny, left, right)
		} else {
			chase(part, left, right)
		}
		if max(len(left.turns), len(right.turns)) >= batch {
			e.flush(left)
			e.flush(right)
		}
	}
	e.flush(left)
	e.flush(right)
	return nil
}

// givens returns the rotation that turns (f, g) into (r, 0). Neither is large.
func givens(f, g float64) (c, s, r float64) {
	squares := f*f + g*g
	if squares < 0x1p-900 {
		return 1, 0, f
	}
	r = math.Sqrt(squares)
	return f / r, g / r, r
}

// flip moves e from below the diagonal to above it.
func flip[T kernel.Float](b bidiagonal, left *rotor[T]) {
	if len(b.e) > 0 {
		left.begin(0)
	}
	for i := range b.e {
		c, s, r := givens(b.d[i], b.e[i])
		left.add(c, s)
		if b.d[i] = r; i+1 < len(b.d) {
			b.e[i], b.d[i+1] = s*b.d[i+1], c*b.d[i+1]
		}
	}
}

// chase is the QR step of Golub and Kahan, shifted by the smaller singular
// value of the last two rows.
func chase[T kernel.Float](b bidiagonal, left, right *rotor[T]) {
	d, e, last := b.d, b.e, len(b.e)
	p, q, corner := math.Abs(d[last-1]), math.Abs(d[last]), e[last-1]*e[last-1]
	shift := 2 * p * q / (math.Sqrt((p+q)*(p+q)+corner) + math.Sqrt((p-q)*(p-q)+corner))
	f, g := (d[0]-shift)*(d[0]+shift), d[0]*e[0]
	for i := range e {
		c, s, r := givens(f, g)
		right.add(c, s)
		if i > 0 {
			e[i-1] = r
		}
		above, below := c*e[i]-s*d[i], c*d[i+1]
		c, s, d[i] = givens(c*d[i]+s*e[i], s*d[i+1])
		left.add(c, s)
		f, d[i+1] = c*above+s*below, c*below-s*above
		if i+1 < last {
			g, e[i+1] = s*e[i+1], c*e[i+1]
		}
	}
	e[last-1] = f
}

// deflate is the QR step without a shift, in the form of Demmel and Kahan. It
// takes tiny values of d for zero, and so splits off a zero in the last row.
func deflate[T kernel.Float](b bidiagonal, tiny float64, left, right *rotor[T]) {
	d, e, last := b.d, b.e, len(b.e)
	for i, v := range d {
		if math.Abs(v) <= tiny {
			d[i] = 0
		}
	}
	c, leftC, leftS := 1.0, 1.0, 0.0
	for i := range e {
		var s, r float64
		c, s, r = givens(c*d[i], e[i])
		right.add(c, s)
		if i > 0 {
			e[i-1] = leftS * r
		}
		leftC, leftS, d[i] = givens(leftC*r, s*d[i+1])
		left.add(leftC, leftS)
	}
	e[last-1], d[last] = leftS*c*d[last], leftC*c*d[last]
}
