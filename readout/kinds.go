package readout

import "github.com/echodag/echodag/node"

// Kinds returns the kinds of this package with their defaults, for decoding files.
func Kinds() []node.Kind {
	return []node.Kind{Auto(0), Ridge(0), CG(0), SVD(0), Pinv(0), FISTA(0), IncrementalRidge(0), RLS(0)}
}
