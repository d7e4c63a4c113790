package auto

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

// MaxClasses is the greatest number of different labels that a classifier takes.
const MaxClasses = 2000

// A voter is the ridge readout of one view, whose targets are 1 for the class of
// a sequence and 0 for the others.
type voter struct {
	span
	scaler   series.Scaler
	solution *readout.Solution // on scaled features
	heldOut  *mat.Dense        // the scores of each sequence, from a fit to the others
}

// newVoter standardises its view of the features in place, and takes the α whose
// held-out scores have the least squared error.
func newVoter(ctx context.Context, view span, features *mat.Dense, classes []int, count int) (*voter, error) {
	x, y := features.Slice(0, len(classes), view.from, view.to).(*mat.Dense), mat.NewDense(len(classes), count, nil)
	v := &voter{span: view, scaler: series.Standard.Learn(series.Rows(x))}
	for j := range v.scaler {
		// A feature that hardly varied must not swamp the others once it does.
		v.scaler[j].Unit += 1e-4
	}
	for i, class := range classes {
		v.scaler.Scale(x.RawRowView(i))
		y.Set(i, class, 1)
	}
	path, err := readout.NewPath(ctx, x, y)
	if err != nil {
		return nil, err
	}
	own, err := path.Project(x)
	if err != nil {
		return nil, err
	}
	least, best := math.Inf(1), 0.0
	for k := 6; k >= -12 && ctx.Err() == nil; k-- {
		alpha := float64(view.to-view.from) * math.Pow(10, float64(k)/2)
		misses, err := heldOutMisses(own, y, alpha)
		if err != nil {
			return nil, err
		}
		if size := mat.Norm(misses, 2); size < least {
			least, best, v.heldOut = size, alpha, misses
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v.heldOut.Add(v.heldOut, y)
	v.solution, err = path.Solution(best)
	return v, err
}

// heldOutMisses returns by how much a fit to the other rows exceeds each row of y.
func heldOutMisses(own *readout.Projection, y *mat.Dense, alpha float64) (*mat.Dense, error) {
	misses, err := own.Predict(alpha)
	if err != nil {
		return nil, err
	}
	leverages, err := own.Leverages(alpha)
	misses.Sub(misses, y)
	for i, h := range leverages {
		floats.Scale(1/(1-h), misses.RawRowView(i))
	}
	return misses, err
}

// elect weighs the voters, and folds them into one linear map to the logits.
func (c *Classifier) elect(voters []*voter, classes []int) {
	r := &c.report
	gains, count := gainsOf(voters, classes, r.Counts), len(r.Classes)
	c.logits = &readout.Solution{Weights: mat.NewDense(c.encoder.width(), count, nil), Intercept: make([]float64, count)}
	heldOut := mat.NewDense(len(classes), count, nil)
	for k, v := range voters {
		floats.AddScaled(c.logits.Intercept, gains[k], v.solution.Intercept)
		for j, measure := range v.scaler {
			row := floats.ScaleTo(c.logits.Weights.RawRowView(v.from+j), gains[k]/measure.Unit, v.solution.Weights.RawRowView(j))
			floats.AddScaled(c.logits.Intercept, -measure.Centre, row)
		}
		for i := range classes {
			floats.AddScaled(heldOut.RawRowView(i), gains[k], v.heldOut.RawRowView(i))
		}
		r.Views = append(r.Views, View{v.view, countErrors(v.heldOut, classes), gains[k] / floats.Sum(gains), v.solution.Report})
	}
	r.Errors = countErrors(heldOut, classes)
}

func countErrors(scores *mat.Dense, classes []int) (n int) {
	for i, class := range classes {
		if floats.MaxIdx(scores.RawRowView(i)) != class {
			n++
		}
	}
	return n
}

// gainsOf returns the g > 0 under which softmax(Σ g·scores) gives the held-out
// scores the least cross-entropy, and so calibrates them. A prior keeps the
// gains alike where few sequences say little.
func gainsOf(voters []*voter, classes, counts []int) []float64 {
	const usual, doubt, unlike = 2, 1.5, 1 // a gain; the deviations of the mean of log g, and from it
	// No error in n tries still leaves a chance of about 1/n, which all classes share.
	p, spare := make([]float64, len(counts)), 1/float64(len(classes)+2)
	loss := func(slopes, logs []float64) (sum float64) {
		gains, mean := exps(logs), floats.Sum(logs)/float64(len(logs))
		for k, l := range logs {
			common, own := (mean-math.Log(usual))/doubt, (l-mean)/unlike
			sum += (common*common/float64(len(logs)) + own*own) / 2
			slopes[k] = common/doubt/float64(len(logs)) + own/unlike
		}
		for i, class := range classes {
			if counts[class] == 1 { // No fit to the others has seen its class.
				continue
			}
			clear(p)
			for k, v := range voters {
				floats.AddScaled(p, gains[k], v.heldOut.RawRowView(i))
			}
			sum += floats.LogSumExp(p) - (1-spare)*p[class] - spare*floats.Sum(p)/float64(len(p))
			softmax(p)
			floats.AddConst(-spare/float64(len(p)), p)
			p[class] -= 1 - spare
			for k, v := range voters {
				slopes[k] += gains[k] * floats.Dot(p, v.heldOut.RawRowView(i))
			}
		}
		return sum
	}
	return exps(descend(loss, len(voters)))
}

// descend returns a minimum of a smooth loss of a few variables, from zero.
func descend(loss func(slopes, x []float64) float64, variables int) []float64 {
	x, slopes := make([]float64, variables), make([]float64, variables)
	next, nextSlopes := make([]float64, variables), make([]float64, variables)
	least, step := loss(slopes, x), 0.5
	for k := 0; k < 300 && step > 1e-4 && floats.Norm(slopes, 2) > 0; k++ {
		floats.AddScaledTo(next, x, -step/floats.Norm(slopes, 2), slopes)
		if value := loss(nextSlopes, next); value < least {
			least, x, next, slopes, nextSlopes, step = value, next, x, nextSlopes, slopes, 1.2*step
		} else {
			step /= 2
		}
	}
	return x
}

func exps(x []float64) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = math.Exp(v)
	}
	return y
}

// softmax turns logits into probabilities, in place.
func softmax(x []float64) {
	total := floats.LogSumExp(x)
	for i, v := range x {
		x[i] = math.Exp(v - total)
	}
}
