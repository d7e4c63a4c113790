package ops

import (
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/reservoir"
)

// Kinds returns the kinds of this package with their defaults, for decoding files.
func Kinds() []node.Kind {
	return []node.Kind{
		Concatenate(), Add(), Select(), Partition(0, 0), Pad(1), SelectiveDropout(nil),
		ExtendedSquare(), partialSquare{}, NLAT2(), NLAT3(), power{}, selectivePower{},
		Standardize(), Unstandardize(), Dense(0, reservoir.Identity),
		Average(), Median(), ZScoreMean(3.5), IQRMean(1.5), Spread(),
	}
}
