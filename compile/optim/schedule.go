package optim

import "math"

// A Schedule returns the factor, at least 0, of the learning rate at a step.
// Its argument, in (0, 1), is the share of the training that is done halfway
// through that step.
type Schedule func(done float64) float64

// Constant keeps the learning rate.
func Constant(float64) float64 { return 1 }

// Linear lowers the learning rate to zero along a line.
func Linear(done float64) float64 { return 1 - done }

// Cosine lowers the learning rate to zero along half a period of a cosine.
func Cosine(done float64) float64 { return (1 + math.Cos(math.Pi*done)) / 2 }

// Exponential lowers the learning rate at a steady ratio, to the given factor.
func Exponential(last float64) Schedule {
	return func(done float64) float64 { return math.Pow(last, done) }
}

// Warmup raises the learning rate from zero over a share of the training, in
// [0, 1), and runs through then in the rest.
func Warmup(share float64, then Schedule) Schedule {
	return func(done float64) float64 {
		if done < share {
			return done / share
		}
		return then((done - share) / (1 - share))
	}
}
