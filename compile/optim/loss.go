package optim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/internal/strictjson"
)

// A Loss scores a row y of an output against its target t.
type Loss uint8

// The losses.
const (
	Squared  Loss = iota // the mean of (y − t)²
	Absolute             // the mean of |y − t|

	// CrossEntropy is −Σ t·log p, where p is the [Probabilities] of the scores
	// y. A target has a probability for each class, usually one 1 among zeros.
	// With one column, it is that of the second class of two.
	CrossEntropy
)

var losses = strictjson.Enum[Loss]{What: "loss", Names: []string{"squared", "absolute", "cross-entropy"}}

func (l Loss) String() string { return losses.String(l) }

// MarshalText returns "squared", "absolute" or "cross-entropy".
func (l Loss) MarshalText() ([]byte, error) { return losses.Marshal(l) }

// UnmarshalText is the inverse of MarshalText.
func (l *Loss) UnmarshalText(text []byte) error { return losses.Unmarshal(l, text) }

// Check reports a target that the loss cannot take.
func (l Loss) Check(t []float64) error {
	const rounding = 1e-4 // of probabilities that come from a text file
	if l == CrossEntropy && (floats.Min(t) < 0 || floats.Max(t) > 1 || len(t) > 1 && math.Abs(floats.Sum(t)-1) > rounding) {
		return fmt.Errorf("cross-entropy needs the probabilities of the classes, such as one 1 among zeros, not %.4g", t[:min(len(t), 10)])
	}
	return nil
}

// Score returns the loss, and puts its gradient with respect to y in grad. The
// three slices are equally long.
func (l Loss) Score(grad, y, t []float64) (loss float64) {
	if l == CrossEntropy {
		return crossEntropy(grad, y, t)
	}
	n := float64(len(y))
	for j := range y {
		switch e := y[j] - t[j]; {
		case l == Squared:
			loss, grad[j] = loss+e*e, 2*e/n
		case e == 0:
			grad[j] = 0
		default:
			loss, grad[j] = loss+math.Abs(e), math.Copysign(1/n, e)
		}
	}
	return loss / n
}

func crossEntropy(grad, y, t []float64) (loss float64) {
	total, mass := softmax(grad, y), floats.Sum(t)
	if len(y) == 1 {
		grad[0] -= t[0]
		return total - t[0]*y[0]
	}
	for j := range y {
		loss, grad[j] = loss+t[j]*(total-y[j]), mass*grad[j]-t[j]
	}
	return loss
}

// softmax sets p to exp(y)/Σ exp(y), and returns the log of that sum. A lone
// score competes with one of 0.
func softmax(p, y []float64) (total float64) {
	if total = floats.LogSumExp(y); len(y) == 1 {
		total = floats.LogSumExp([]float64{0, y[0]})
	}
	for j, score := range y {
		p[j] = math.Exp(score - total)
	}
	return total
}

// Probabilities turns each row of the output of a model trained with
// [CrossEntropy] into the probabilities of the classes: its softmax or, with
// one column, 1/(1+exp(−y)).
func Probabilities(scores mat.Matrix) *mat.Dense {
	rows, _ := safely.Dims(scores)
	if rows == 0 {
		return new(mat.Dense)
	}
	p := mat.DenseCopyOf(scores)
	for i := range rows {
		softmax(p.RawRowView(i), p.RawRowView(i))
	}
	return p
}
