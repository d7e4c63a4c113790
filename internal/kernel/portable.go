package kernel

import "math"

const (
	goLanes = 4
	goPanel = panelVectors * goLanes
)

// portable returns the Go twins of the assembly routines.
func portable[T Float]() *Set[T] {
	return &Set[T]{
		name:         "go",
		lanes:        goLanes,
		mix:          mixGo[T],
		mul:          mulGo[T],
		scale:        scaleGo[T],
		dot:          dotGo[T],
		tanh:         tanhGo[T],
		sigmoid:      sigmoidGo[T],
		relu:         reluGo[T],
		tanhSlope:    tanhSlopeGo[T],
		sigmoidSlope: sigmoidSlopeGo[T],
		positive:     positiveGo[T],
		transpose:    transposeGo[T],
		pack:         packGo[T],
		tile:         tileGo[T],
		denseVec:     denseVecGo[T],
		rotate:       rotateGo[T],
		eliminate:    eliminateGo[T],
		sparseVec:    sparseVecGo[T],
		sparseLanes:  sparseLanesGo[T],
		windows:      windowsGo[T],
	}
}

func mixGo[T Float](dst, x, z []T, a, b T) {
	for i := range dst {
		dst[i] = a*x[i] + b*z[i]
	}
}

func mulGo[T Float](dst, x, z []T) {
	for i := range dst {
		dst[i] = x[i] * z[i]
	}
}

func scaleGo[T Float](dst, x []T, a T) {
	for i, v := range x {
		dst[i] = a * v
	}
}

func dotGo[T Float](x, z []T) T {
	var s0, s1, s2, s3 T
	for ; len(x) >= 4 && len(z) >= 4; x, z = x[4:], z[4:] {
		s0 += x[0] * z[0]
		s1 += x[1] * z[1]
		s2 += x[2] * z[2]
		s3 += x[3] * z[3]
	}
	for i, v := range x {
		s0 += v * z[i]
	}
	return (s0 + s1) + (s2 + s3)
}

func tanhGo[T Float](dst, x []T) {
	for i, v := range x {
		dst[i] = T(math.Tanh(float64(v)))
	}
}

func sigmoidGo[T Float](dst, x []T) {
	for i, v := range x {
		e := math.Exp(-math.Abs(float64(v)))
		if v < 0 {
			dst[i] = T(e / (1 + e))
		} else {
			dst[i] = T(1 / (1 + e))
		}
	}
}

func reluGo[T Float](dst, x []T) {
	for i, v := range x {
		dst[i] = max(v, 0)
	}
}

func tanhSlopeGo[T Float](dst, y []T) {
	for i, v := range y {
		dst[i] = 1 - v*v
	}
}

func sigmoidSlopeGo[T Float](dst, y []T) {
	for i, v := range y {
		dst[i] = v * (1 - v)
	}
}

func positiveGo[T Float](dst, y []T) {
	for i, v := range y {
		if v > 0 {
			dst[i] = 1
		} else {
			dst[i] = 0
		}
	}
}

// transposeGo transposes the m×n matrix src. The assembly needs positive
// multiples of four.
func transposeGo[T Float](dst []T, ldd int, src []T, lds, m, n int) {
	for i := range m {
		for j, v := range src[i*lds:][:n] {
			dst[j*ldd+i] = v
		}
	}
}

// packGo is [Set.Pack] of a k×n matrix.
func packGo[T Float](dst, src []T, lds, k, n int, shift, scale []T) {
	var centre [goPanel]T
	copy(centre[:], shift)
	for p := range k {
		row, factor := dst[p*goPanel:][:goPanel], T(1)
		if scale != nil {
			factor = scale[p]
		}
		for j, v := range src[p*lds:][:n] {
			row[j] = (v - centre[j]) * factor
		}
		clear(row[n:])
	}
}

// tileGo stores Σ a[i·rs + p·cs]·b[p][j], summed over p < k in order, in the m×n
// matrix c, or adds α times it. The panel b has k rows. To store, α must be 1.
func tileGo[T Float](c []T, ldc, m, n int, a []T, rs, cs int, b []T, k int, alpha T, add bool) {
	const half = goPanel / 2 // as many sums as stay in registers
	for i := range m {
		row := c[i*ldc:][:n]
		if !add {
			clear(row)
		}
		for j := 0; j < n; j += half {
			var s0, s1, s2, s3, s4, s5 T
			for p := range k {
				v, w := a[i*rs+p*cs], (*[half]T)(b[p*goPanel+j:])
				s0 += v * w[0]
				s1 += v * w[1]
				s2 += v * w[2]
				s3 += v * w[3]
				s4 += v * w[4]
				s5 += v * w[5]
			}
			sums := [half]T{s0, s1, s2, s3, s4, s5}
			for q, sum := range sums[:min(half, n-j)] {
				row[j+q] += alpha * sum
			}
		}
	}
}

// denseVecGo sets y = W·x, where Wᵀ is in consecutive panels.
func denseVecGo[T Float](y, panels, x []T) {
	for j := 0; j < len(y); j += goPanel {
		tileGo(y[j:], 0, 1, min(goPanel, len(y)-j), x, 0, 1, panels[j*len(x):], len(x), 1, false)
	}
}

// sparseVecGo adds W·x to y, for the slices of W that heads describes.
func sparseVecGo[T Float](y, x, values []T, columns []uint16, heads []int32) {
	for at := 0; len(heads) > 0; heads = heads[headSize:] {
		var sums [sliceRows]T
		for range heads[0] {
			v, j := (*[sliceRows]T)(values[at:]), (*[sliceRows]uint16)(columns[at:])
			for lane := range sums {
				sums[lane] += v[lane] * x[j[lane]]
			}
			at += sliceRows
		}
		for lane, row := range heads[1:headSize] {
			y[row] += sums[lane]
		}
	}
}

// sparseLanesGo is sparseVecGo for y and x with a column for each lane.
func sparseLanesGo[T Float](y, x, values []T, columns []uint16, heads []int32) {
	for at := 0; len(heads) > 0; heads = heads[headSize:] {
		end := at + int(heads[0])*sliceRows
		for lane, row := range heads[1:headSize] {
			var s0, s1, s2, s3 T
			for k := at + lane; k < end; k += sliceRows {
				v, from := values[k], (*[goLanes]T)(x[int(columns[k])*goLanes:])
				s0 += v * from[0]
				s1 += v * from[1]
				s2 += v * from[2]
				s3 += v * from[3]
			}
			to := (*[goLanes]T)(y[int(row)*goLanes:])
			to[0], to[1], to[2], to[3] = to[0]+s0, to[1]+s1, to[2]+s2, to[3]+s3
		}
		at = end
	}
}
