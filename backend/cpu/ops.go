package cpu

import (
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
)

// combine computes columns lo to hi−1 of an elementwise instruction.
func combine[T kernel.Float](set *kernel.Set[T], in *instruction, views []kernel.Block[T], lo, hi int) {
	ys, xs, zs := &views[in.dst], &views[in.Args[0]], &views[in.Args[len(in.Args)-1]]
	rows, n := ys.Rows, hi-lo
	if ys.Stride == n && xs.Stride == n && zs.Stride == n {
		rows, n = 1, rows*n
	}
	for r := range rows {
		y, x, z := ys.Data[r*ys.Stride+lo:][:n], xs.Data[r*xs.Stride+lo:][:n], zs.Data[r*zs.Stride+lo:][:n]
		switch {
		case in.Code == backend.Add:
			set.Mix(y, T(in.factors[0]), x, T(in.factors[1]), z)
		case in.Code == backend.Mul:
			set.Mul(y, x, z)
		case in.Code == backend.Scale && in.Factor == 1:
			copy(y, x)
		case in.Code == backend.Scale:
			set.Scale(y, T(in.Factor), x)
		default:
			apply(set, in, y, x)
		}
	}
}

func apply[T kernel.Float](set *kernel.Set[T], in *instruction, y, x []T) {
	switch in.Func {
	case backend.Tanh:
		set.Tanh(y, x)
	case backend.Sigmoid:
		set.Sigmoid(y, x)
	case backend.ReLU:
		set.ReLU(y, x)
	case backend.TanhSlope:
		set.TanhSlope(y, x)
	case backend.SigmoidSlope:
		set.SigmoidSlope(y, x)
	case backend.Positive:
		set.Positive(y, x)
	case backend.Power, backend.SignedPower, backend.AbsPower:
		raise(in.power, y, x)
	}
}

// rearrange computes a Concat, a Scatter or a Gather.
func rearrange[T kernel.Float](in *instruction, views []kernel.Block[T]) {
	ys, xs := &views[in.dst], &views[in.Args[0]]
	switch {
	case in.Code == backend.Concat:
		to := 0
		for _, v := range in.Args {
			copyColumns(ys, &views[v], span{0, to, views[v].Cols})
			to += views[v].Cols
		}
	case in.spans != nil:
		for _, s := range in.spans {
			copyColumns(ys, xs, s)
		}
	case in.Code == backend.Scatter:
		for r := range ys.Rows {
			y, x := ys.Row(r), xs.Row(r)
			clear(y)
			for i, j := range in.Columns {
				y[j] += x[i]
			}
		}
	default:
		for r := range ys.Rows {
			y, x := ys.Row(r), xs.Row(r)
			for i, j := range in.Columns {
				y[i] = x[j]
			}
		}
	}
}

func copyColumns[T kernel.Float](y, x *kernel.Block[T], s span) {
	for range y.Rows {
		if s.n == 1 {
			y.Data[s.to] = x.Data[s.from]
		} else {
			copy(y.Data[s.to:], x.Data[s.from:][:s.n])
		}
		s.to, s.from = s.to+y.Stride, s.from+x.Stride
	}
}
