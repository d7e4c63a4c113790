package kernel

// Rotate applies plane rotations to successive pairs of rows of a panel. The
// i-th has c, s = turns[2i], turns[2i+1], and replaces rows x = i and z = i+1
// with c·x + s·z and c·z − s·x.
func (s *Set[T]) Rotate(panel, turns []T) {
	require(len(turns) >= 2 && len(turns)%2 == 0 && len(panel) >= (len(turns)/2+1)*s.Panel())
	s.rotate(panel, turns)
}

func rotateGo[T Float](panel, turns []T) {
	for ; len(turns) > 0; panel, turns = panel[goPanel:], turns[2:] {
		c, s, rows := turns[0], turns[1], (*[2 * goPanel]T)(panel)
		for j := range goPanel {
			x, z := rows[j], rows[goPanel+j]
			rows[j], rows[goPanel+j] = c*x+s*z, c*z-s*x
		}
	}
}

// Eliminate is the pass over a matrix that a step of bidiagonalisation makes. It
// subtracts u·wᵀ from a, multiplies a by I − τ·v·vᵀ, sets u to its column lead,
// and adds aᵀ·u to sum. The value v[lead] must be 1, and the width of a must be
// a multiple of [Set.Lanes].
func (s *Set[T]) Eliminate(a Block[T], u, w, v, sum []T, lead int, tau T) {
	require(a.valid() && a.Cols%s.lanes == 0 && len(u) == a.Rows)
	require(len(w) == a.Cols && len(v) == a.Cols && len(sum) == a.Cols && v[lead] == 1)
	s.eliminate(a.Data, a.Stride, u, w, v, sum, lead, -tau, s.dot(w, v))
}

// eliminateGo takes −τ as factor, and w·v as overlap.
func eliminateGo[T Float](a []T, lda int, u, w, v, sum []T, lead int, factor, overlap T) {
	for i, old := range u {
		row := a[i*lda:][:len(v)]
		d := factor * (dotGo(row, v) - old*overlap)
		first := row[lead] - old*w[lead] + d
		for j, x := range row {
			x = x - old*w[j] + d*v[j]
			row[j], sum[j] = x, sum[j]+first*x
		}
		u[i] = first
	}
}
