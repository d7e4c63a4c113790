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
