package kernel

// A Block is a row-major matrix that is not empty. Row i starts at
// Data[i*Stride]. A Stride of zero repeats one row.
type Block[T Float] struct {
	Data               []T
	Rows, Cols, Stride int
}

// NewBlock returns the start of data as a matrix without gaps.
func NewBlock[T Float](rows, cols int, data []T) Block[T] {
	return Block[T]{data[:rows*cols], rows, cols, cols}
}

// Row returns row i.
func (b Block[T]) Row(i int) []T { return b.Data[i*b.Stride:][:b.Cols] }

// Sub returns the rows×cols part of b that starts in row i and column j.
func (b Block[T]) Sub(i, j, rows, cols int) Block[T] {
	require(i+rows <= b.Rows && j+cols <= b.Cols)
	return Block[T]{b.Data[i*b.Stride+j:], rows, cols, b.Stride}
}

func (b Block[T]) valid() bool {
	return b.Rows > 0 && b.Cols > 0 && b.Stride >= 0 && (b.Rows-1)*b.Stride+b.Cols <= len(b.Data)
}

// Transpose sets dst = srcᵀ. The two must not overlap.
func (s *Set[T]) Transpose(dst, src Block[T]) {
	require(dst.valid() && src.valid() && dst.Rows == src.Cols && dst.Cols == src.Rows)
	m, n := src.Rows&^3, src.Cols&^3
	if m > 0 && n > 0 {
		s.transpose(dst.Data, dst.Stride, src.Data, src.Stride, m, n)
	}
	if m < src.Rows {
		transposeGo(dst.Data[m:], dst.Stride, src.Data[m*src.Stride:], src.Stride, src.Rows-m, src.Cols)
	}
	if n < src.Cols {
		transposeGo(dst.Data[n*dst.Stride:], dst.Stride, src.Data[n:], src.Stride, m, src.Cols-n)
	}
}

// panelVectors is the width of a panel in vector registers.
const panelVectors = 3

// Panel returns the width of a panel: a strip of a matrix, padded with zeros
// to that many columns and stored row by row without gaps. It divides [Grain].
func (s *Set[T]) Panel() int { return panelVectors * s.lanes }

// Pack makes a panel of src, with dst[p][j] = (src[p][j] − shift[j])·scale[p].
// A nil shift or scale is left out. The source may be the panel itself.
func (s *Set[T]) Pack(dst []T, src Block[T], shift, scale []T) {
	require(src.valid() && src.Cols <= s.Panel() && len(dst) >= src.Rows*s.Panel())
	require((shift == nil || len(shift) == src.Cols) && (scale == nil || len(scale) == src.Rows))
	s.pack(dst, src.Data, src.Stride, src.Rows, src.Cols, shift, scale)
}

// PackTransposed makes a panel of srcᵀ.
func (s *Set[T]) PackTransposed(dst []T, src Block[T]) {
	panel := NewBlock(src.Cols, s.Panel(), dst)
	if src.Rows < panel.Cols {
		clear(panel.Data)
	}
	s.Transpose(panel.Sub(0, 0, src.Cols, src.Rows), src)
}

// AddProduct adds α·a·b to c, where b is a panel.
func (s *Set[T]) AddProduct(c Block[T], alpha T, a Block[T], b []T) {
	require(c.valid() && a.valid() && a.Rows == c.Rows && c.Cols <= s.Panel() && len(b) >= a.Cols*s.Panel())
	s.tile(c.Data, c.Stride, c.Rows, c.Cols, a.Data, a.Stride, 1, b, a.Cols, alpha, true)
}

// AddPanels adds α·aᵀ·b to c, where a and b are panels of the same length.
func (s *Set[T]) AddPanels(c Block[T], alpha T, a, b []T) {
	width := s.Panel()
	require(c.valid() && c.Rows <= width && c.Cols <= width && len(a) == len(b) && len(b) >= width)
	s.tile(c.Data, c.Stride, c.Rows, c.Cols, a, 1, width, b, len(b)/width, alpha, true)
}
