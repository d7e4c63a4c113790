package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/series"
)

type classifyCmd struct {
	Train input  `xor:"source" placeholder:"FILE" help:"Labelled sequences to learn from."`
	Model input  `xor:"source,save,seed" placeholder:"FILE" help:"Or a classifier that --save wrote."`
	Test  input  `placeholder:"FILE" help:"The sequences to label. If they have labels, the errors are counted."`
	Save  output `xor:"save" placeholder:"MODEL" help:"Write the classifier to this file."`
	textFlag
	JSON bool  `help:"Write JSON, not CSV."`
	Seed int64 `xor:"seed" placeholder:"N" help:"The seed of the classifier. The default is 0."`

	ID    string `group:"reading" placeholder:"NAME" help:"The column that says which sequence a row belongs to, if it is not called id or the like."`
	Label string `group:"reading" placeholder:"NAME" help:"The column of the labels, if it is not called label or class."`
	readingFlags
	computeFlags
}

func (*classifyCmd) Help() string {
	return "A file is in the .ts format of the UEA and sktime archives, or is CSV with a row for each sample and columns for the id and the label. " +
		"Sequences may have any lengths. The result has a row for each, with its predicted label and the probability of each class."
}

func (c *classifyCmd) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	return c.compute(con, func(opts []compile.Option) error {
		classifier, test, err := c.prepare(ctx, con, opts)
		if err != nil || test == nil {
			return err
		}
		out, err := classifier.Classify(ctx, test.Values...)
		if err != nil {
			return c.Test.blame(err)
		}
		v := judge(con, classifier.Report(), test, out)
		if c.JSON {
			return c.Output.writeJSON(ctx, con, v)
		}
		return c.Output.write(ctx, con, func(w io.Writer) error { return v.writeCSV(w, c.Output == stream && isTerminal(con.stdout)) })
	})
}

func (c *classifyCmd) check(con *console) error {
	switch {
	case c.Train == "" && c.Model == "":
		return usagef("classify needs --train or --model")
	case c.Test == "" && c.Save == "":
		return usagef("classify needs --test, or --save to keep the classifier for later")
	case c.Save == stream || c.Save != "" && c.Save.sameAs(c.Output):
		return usagef("--save needs a file of its own")
	case c.Save != "":
		if err := checkFiles(con, c.Save, c.Train, c.Test); err != nil {
			return err
		}
	}
	return c.checkText(con, c.JSON, c.Train, c.Test, c.Model)
}

// prepare loads or fits the classifier, and reads any test file before a fit.
func (c *classifyCmd) prepare(ctx context.Context, con *console, opts []compile.Option) (classifier *auto.Classifier, test *series.Sequences, err error) {
	if c.Model != "" {
		s, err := c.Model.readSaved(con, opts)
		if err != nil {
			return nil, nil, err
		}
		if s.classifier == nil {
			return nil, nil, s.refuse("classify takes one that its --save wrote")
		}
		r := s.classifier.Report()
		test, err = c.readTest(con, r.Columns, r.Channels)
		return s.classifier, test, err
	}
	train, err := c.read(con, c.Train, nil)
	if err != nil {
		return nil, nil, err
	}
	if train.Labels == nil {
		return nil, nil, c.Train.blame(errors.New("the sequences have no labels: name their column with --label"))
	}
	if i := slices.IndexFunc(train.Labels, unlabelled); i >= 0 {
		return nil, nil, c.Train.blame(fmt.Errorf("sequence %q has no label", train.IDs[i]))
	}
	if _, channels := train.Values[0].Dims(); c.Test != "" {
		if test, err = c.readTest(con, train.Names, channels); err != nil {
			return nil, nil, err
		}
	}
	classifier, err = auto.FitClassifier(ctx, train.Values, train.Labels, append(automatic(con, c.Seed, opts), auto.Names(train.Names, nil))...)
	if err != nil {
		return nil, nil, c.Train.blame(err)
	}
	r := classifier.Report()
	con.say("%v: %d sequences in %d classes; %s when each is left out in turn", c.Train, r.Sequences, len(r.Classes), plural(r.Errors, "error"))
	if c.Save != "" {
		err = c.Save.write(ctx, con, classifier.Encode)
	}
	return classifier, test, err
}

func (c *classifyCmd) read(con *console, file input, expected []string) (*series.Sequences, error) {
	q, err := decode(con, file, nil, series.ReadSequences,
		append(c.options(expected), series.IDColumn(c.ID), series.LabelColumn(c.Label), series.AllowMissing()))
	if err != nil {
		return nil, err
	}
	con.notes(file, nil, q.Notes)
	if text := q.Missing.String(); text != "" {
		con.say("%v: note: %s: filled in", file, text)
	}
	return q, nil
}

func (c *classifyCmd) readTest(con *console, names []string, channels int) (*series.Sequences, error) {
	test, err := c.read(con, c.Test, findable(names))
	if err != nil {
		return nil, err
	}
	if _, cols := test.Values[0].Dims(); cols != channels {
		return nil, c.Test.blame(fmt.Errorf("its sequences have %s, but those of the training have %d", plural(cols, "column"), channels))
	}
	return test, nil
}

func unlabelled(label string) bool { return label == "" || label == "?" }

// A verdict is what classify tells. Its lists follow the order of the test file.
type verdict struct {
	IDs           []string    `json:"ids"`
	Predictions   []string    `json:"predictions"`
	Classes       []string    `json:"classes"`
	Probabilities [][]float64 `json:"probabilities"` // by sequence and class

	// These are left out if the test file has no labels.
	Labels   []string `json:"labels,omitempty"`
	Errors   *int     `json:"errors,omitempty"`
	Accuracy *float64 `json:"accuracy,omitempty"`

	Classifier auto.ClassifierReport `json:"classifier"`
}

// judge compares the predictions with any labels, and says how they did.
func judge(con *console, r auto.ClassifierReport, test *series.Sequences, out *auto.Classification) verdict {
	v := verdict{IDs: test.IDs, Predictions: out.Labels, Classes: r.Classes, Labels: test.Labels, Classifier: r}
	v.Probabilities = slices.Collect(series.Rows(out.Probabilities))
	var wrong, labelled int
	var unseen []string
	for i, label := range test.Labels {
		if unlabelled(label) {
			continue
		}
		if labelled++; label != out.Labels[i] {
			wrong++
		}
		if !slices.Contains(r.Classes, label) {
			unseen = append(unseen, label)
		}
	}
	if unseen != nil {
		con.say("warning: no training sequence has the labels %s", quoted(slices.Compact(slices.Sorted(slices.Values(unseen)))))
	}
	if labelled > 0 {
		v.Errors, v.Accuracy = &wrong, new(1-float64(wrong)/float64(labelled))
		con.say("%s in %s; accuracy %.1f%%", plural(wrong, "error"), plural(labelled, "test sequence"), 100**v.Accuracy)
	}
	return v
}

func (v verdict) writeCSV(w io.Writer, terminal bool) error {
	records := [][]string{{"id", "prediction"}}
	for _, class := range v.Classes {
		records[0] = append(records[0], "p_"+class)
	}
	for i, id := range v.IDs {
		record := []string{series.TextCell(id), series.TextCell(v.Predictions[i])}
		for _, p := range v.Probabilities[i] {
			record = append(record, strconv.FormatFloat(p, 'g', -1, 64))
		}
		records = append(records, record)
	}
	for i := 0; terminal && i < len(records); i++ {
		records[i] = allPrintable(records[i])
	}
	return csv.NewWriter(w).WriteAll(records)
}
