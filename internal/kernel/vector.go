package kernel

// In the elementwise kernels, all slices have the same length, and dst may be
// the same slice as an operand.

// Mix sets dst = a·x + b·z.
func (s *Set[T]) Mix(dst []T, a T, x []T, b T, z []T) {
	require(len(x) == len(dst) && len(z) == len(dst))
	s.mix(dst, x, z, a, b)
}

// Mul sets dst = x ⊙ z.
func (s *Set[T]) Mul(dst, x, z []T) {
	require(len(x) == len(dst) && len(z) == len(dst))
	s.mul(dst, x, z)
}

// Scale sets dst = a·x.
func (s *Set[T]) Scale(dst []T, a T, x []T) {
	require(len(x) == len(dst))
	s.scale(dst, x, a)
}

// Dot returns Σ x[i]·z[i].
func (s *Set[T]) Dot(x, z []T) T {
	require(len(x) == len(z))
	return s.dot(x, z)
}

// Tanh sets dst = tanh x, to within 2 ulp.
func (s *Set[T]) Tanh(dst, x []T) {
	require(len(x) == len(dst))
	s.tanh(dst, x)
}

// Sigmoid sets dst = 1/(1+exp(−x)), to within 4 ulp. A result below the
// smallest normal number may be zero.
func (s *Set[T]) Sigmoid(dst, x []T) {
	require(len(x) == len(dst))
	s.sigmoid(dst, x)
}

// ReLU sets dst = max(x, 0), passing NaN on.
func (s *Set[T]) ReLU(dst, x []T) {
	require(len(x) == len(dst))
	s.relu(dst, x)
}

// TanhSlope sets dst = 1 − y².
func (s *Set[T]) TanhSlope(dst, y []T) {
	require(len(y) == len(dst))
	s.tanhSlope(dst, y)
}

// SigmoidSlope sets dst = y·(1 − y).
func (s *Set[T]) SigmoidSlope(dst, y []T) {
	require(len(y) == len(dst))
	s.sigmoidSlope(dst, y)
}

// Positive sets dst to 1 where y > 0 and to 0 elsewhere.
func (s *Set[T]) Positive(dst, y []T) {
	require(len(y) == len(dst))
	s.positive(dst, y)
}
