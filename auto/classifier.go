package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

var errNoClassifier = errors.New("the classifier comes from neither FitClassifier nor LoadClassifier")

// A Classifier gives a label to each sequence of any length. It comes from
// [FitClassifier] or [LoadClassifier], and never changes. Any number of
// goroutines may use it at once.
type Classifier struct {
	report  ClassifierReport
	encoder *encoder
	logits  *readout.Solution // from the encoder's features
}

// A ClassifierReport says what a classifier learned from, and how it scored.
type ClassifierReport struct {
	Columns  []string `json:"columns,omitempty"` // as given to [Names]
	Channels int      `json:"channels"`

	Classes   []string `json:"classes"` // sorted
	Counts    []int    `json:"counts"`  // of the training sequences in each
	Sequences int      `json:"sequences"`

	// Errors counts the training sequences that get a wrong label from readouts
	// fitted to all the others. It is a little low, since α and the weights of
	// the views were chosen on the same predictions.
	Errors int `json:"errors"`

	Views []View `json:"views"`
}

// A View is a set of features of a sequence, with a ridge readout of its own.
type View struct {
	Name   string      `json:"name"`
	Errors int         `json:"errors"` // as in [ClassifierReport], of this view alone
	Weight float64     `json:"weight"` // its share of the vote
	Fit    node.Report `json:"fit"`
}

// FitClassifier returns a classifier for sequences like the given ones, each of
// which has a label. They have the same columns, and at least one row.
//
// It describes each sequence in several ways, fits a ridge readout to each
// view, and chooses every α and the views' weights by leaving out one sequence
// at a time. The result depends on the data and the options alone.
func FitClassifier(ctx context.Context, sequences []mat.Matrix, labels []string, opts ...Option) (*Classifier, error) {
	var o options
	safely.Apply(&o, opts)
	report, classes, err := census(sequences, labels, &o)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	c := &Classifier{report: report}
	if c.encoder, err = newEncoder(ctx, sequences, &o); err != nil {
		return nil, err
	}
	x, err := c.encoder.features(ctx, sequences, o.progress)
	if err != nil {
		return nil, err
	}
	voters, err := each(ctx, "fit", c.encoder.views(), o.progress, func(ctx context.Context, v span) (*voter, error) {
		return newVoter(ctx, v, x, classes, len(report.Classes))
	})
	if err != nil {
		return nil, err
	}
	c.elect(voters, classes)
	return c, nil
}

// census checks the training set, and returns the class of each sequence.
func census(sequences []mat.Matrix, labels []string, o *options) (r ClassifierReport, classes []int, err error) {
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
	}
	switch {
	case o.known != nil || o.hinted || o.calendar != nil:
		return r, nil, errors.New("a classifier takes neither known columns nor seasons")
	case len(labels) != len(sequences):
		return r, nil, fmt.Errorf("there are %s for %s", plural(len(labels), "label"), plural(len(sequences), "sequence"))
	case counts[""] > 0:
		return r, nil, fmt.Errorf("sequence %d has no label", slices.Index(labels, ""))
	case len(counts) < 2:
		return r, nil, fmt.Errorf("a classifier needs at least 2 different labels, not %d", len(counts))
	case len(counts) > MaxClasses:
		return r, nil, fmt.Errorf("%d different labels are more than the limit of %d", len(counts), MaxClasses)
	}
	r = ClassifierReport{Columns: o.names, Classes: slices.Sorted(maps.Keys(counts)), Sequences: len(sequences)}
	if _, r.Channels = safely.Dims(sequences[0]); o.names != nil && len(o.names) != r.Channels {
		return r, nil, fmt.Errorf("there are %d names for %d columns", len(o.names), r.Channels)
	}
	for _, label := range r.Classes {
		r.Counts = append(r.Counts, counts[label])
	}
	for _, label := range labels {
		class, _ := slices.BinarySearch(r.Classes, label)
		classes = append(classes, class)
	}
	return r, classes, checkSequences(sequences, r.Channels)
}

// A Classification is what a classifier makes of some sequences.
type Classification struct {
	// Labels has the most probable label of each sequence.
	Labels []string

	// Probabilities has a row for each sequence, which sums to 1, and a column
	// for each of [ClassifierReport.Classes].
	Probabilities *mat.Dense
}

// Classify labels one or more sequences. The result for each does not depend on
// the others, beyond rounding.
func (c *Classifier) Classify(ctx context.Context, sequences ...mat.Matrix) (*Classification, error) {
	if c.encoder == nil {
		return nil, errNoClassifier
	}
	if err := checkSequences(sequences, c.report.Channels); err != nil {
		return nil, err
	}
	const block = 2048 // sequences whose features are held at once
	out := &Classification{Probabilities: mat.NewDense(len(sequences), len(c.report.Classes), nil)}
	for some := range slices.Chunk(sequences, block) {
		x, err := c.encoder.features(ctx, some, nil)
		if err == nil {
			x, err = c.logits.Predict(x)
		}
		if err != nil {
			return nil, err
		}
		for row := range series.Rows(x) {
			softmax(row)
			out.Probabilities.SetRow(len(out.Labels), row)
			out.Labels = append(out.Labels, c.report.Classes[floats.MaxIdx(row)])
		}
	}
	return out, nil
}

// Model returns the model whose outputs the classifier pools over time. Its
// input has the standardised columns, and then their changes.
func (c *Classifier) Model() *compile.Model { return c.encoder.model }

// Report returns what the classifier chose.
func (c *Classifier) Report() ClassifierReport {
	r := c.report
	r.Columns, r.Classes, r.Counts, r.Views = slices.Clone(r.Columns), slices.Clone(r.Classes), slices.Clone(r.Counts), slices.Clone(r.Views)
	for i, v := range r.Views {
		r.Views[i].Fit = v.Fit.Clone()
	}
	return r
}

// String returns a few lines for people to read.
func (r ClassifierReport) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d sequences in %d classes; %s when each is left out", r.Sequences, len(r.Classes), plural(r.Errors, "error"))
	for _, v := range r.Views {
		fmt.Fprintf(&b, "\n%5.1f%%  %s (%s, α %.2g, %s alone)", 100*v.Weight, v.Name, plural(v.Fit.Features, "feature"), v.Fit.Alpha, plural(v.Errors, "error"))
	}
	return b.String()
}
