package reservoir

import "github.com/echodag/echodag/node"

// Kinds returns the kinds of this package with their defaults, for decoding files.
func Kinds() []node.Kind {
	return []node.Kind{ESN(0), ES2N(0), Residual(0), EuSN(0), Legendre(0), NGRC()}
}
