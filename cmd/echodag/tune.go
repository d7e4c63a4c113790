package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/auto/tune/cluster"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
)

type tuneCmd struct {
	dataFlags
	Horizon count `required:"" placeholder:"H" help:"The rows in each forecast that is scored."`
	graphFlags
	Search []string `short:"s" sep:"none" placeholder:"RANGE" help:"A setting to search, and its values. Repeat it for each."`

	Output  output `short:"o" default:"-" placeholder:"GRAPH" help:"Write the best graph here, not to standard output."`
	Table   output `placeholder:"FILE" help:"Write the table of trials, as CSV."`
	Journal output `placeholder:"FILE" help:"Keep finished trials in this file, and resume from it."`

	Trials     *count      `group:"Searching:" placeholder:"N" help:"The budget. The default is 96."`
	Method     tune.Method `group:"Searching:" placeholder:"NAME" help:"cmaes (the default) or random."`
	Population *count      `group:"Searching:" placeholder:"N" help:"The trials in a generation of cmaes, which can run at once. The default is 12."`
	SearchSeed int64       `group:"Searching:" placeholder:"N" help:"The seed of the search. The default is 0."`

	Loss      tune.LossKind  `group:"Scoring:" placeholder:"NAME" help:"efh (the default), forecast_horizon, soft_horizon, standard or lyapunov."`
	Error     tune.StepError `group:"Scoring:" placeholder:"NAME" help:"The error of one step: nrmse (the default), rmse, mse or mae."`
	Threshold *float64       `group:"Scoring:" placeholder:"X" help:"The error that ends a horizon. The default is 0.2, or 0.3 for soft_horizon."`
	Holdout   *float64       `group:"Scoring:" placeholder:"X" help:"The share of the rows, at the end, that is forecast and not fitted. The default is 0.25."`
	Origins   *count         `group:"Scoring:" placeholder:"N" help:"The forecasts over those rows. The default is 8."`
	Seeds     *count         `group:"Scoring:" placeholder:"N" help:"The draws of the weights in each trial. The default is 3."`

	Precision backend.Precision `group:"computing" placeholder:"NAME" help:"float64 (the default) or float32."`
	workFlags
	TrialTimeout *time.Duration `group:"computing" placeholder:"TIME" help:"With --database, how long a trial may take before it is tried again, for twice as long. The default is 5m."`
}

func (*tuneCmd) Help() string {
	return `A RANGE is a path into the graph file, and its values:

    -s h.leak=0.1:1   -s y.alpha=1e-12:1:log   -s h.units=100:800:int   -s h.activation=tanh,relu

Without one, it searches each cell's radius, leak and input scale, and alpha. With --database, the trials run on "echodag worker" processes.`
}

func (c *tuneCmd) Run(ctx context.Context, con *console) error {
	if err := c.check(con); err != nil {
		return err
	}
	study, err := c.study(con)
	if err != nil {
		return err
	}
	runner, done := tune.Runner(tune.Local(c.workers())), func() {}
	if c.Database != "" {
		// A mistake in the study should not wait for the database.
		if _, err := tune.NewEvaluator(study); err != nil {
			return err
		}
		var timeout cluster.Option
		if c.TrialTimeout != nil {
			timeout = cluster.TrialTimeout(*c.TrialTimeout)
		}
		db, err := cluster.Open(ctx, c.Database, timeout)
		if err != nil {
			return err
		}
		runner, done = db, db.Close
		con.say(`note: the trials go to the database, and wait there for "echodag worker"`)
	}
	defer done()
	result, err := study.Run(ctx, tune.On(runner), tune.Journal(string(c.Journal)), tune.Progress(func(s tune.Status) {
		con.progress.report(compile.Status{Task: "tune", Done: s.Done, Total: s.Total})
		if s.Last.Number == s.Best.Number && s.Best.Failure == "" {
			con.say("%d of %d: trial %d leads with %.6g: %v", s.Done, s.Total, s.Best.Number, s.Best.Score, s.Best.Settings)
		}
	}))
	if err != nil {
		return err
	}
	return c.report(ctx, con, result)
}

// check finds, before any work is done, the flags and files that cannot go together.
func (c *tuneCmd) check(con *console) error {
	if c.TrialTimeout != nil && c.Database == "" {
		return usagef("--trial-timeout needs --database; a trial in this process has no time limit")
	}
	if c.Journal == stream {
		return usagef("--journal takes a file, which it reads too")
	}
	var taken []output
	for _, out := range []output{c.Output, c.Table, c.Journal} {
		if out == "" {
			continue
		}
		if err := checkFiles(con, out, c.Data, c.Graph); err != nil {
			return err
		}
		if slices.ContainsFunc(taken, out.sameAs) {
			return usagef("-o, --table and --journal each need a file of their own, and two are %q", out)
		}
		taken = append(taken, out)
	}
	return nil
}

func (c *tuneCmd) study(con *console) (*tune.Study, error) {
	var space []tune.Range
	for _, text := range c.Search {
		r, err := tune.ParseRange(text)
		if err != nil {
			return nil, usagef("--search: %w", err)
		}
		space = append(space, r)
	}
	data, err := c.readData(con, nil, gaps...)
	if err != nil {
		return nil, err
	}
	con.noteMissing(c.Data, data.Missing)
	g, err := c.choose(con, data, nil)
	if err != nil {
		return nil, err
	}
	if err := data.fill(g, "inputs", seriesLayouts(g)...); err != nil {
		return nil, err
	}
	inputs := data.inputs(g)
	s, err := tune.NewStudy(g, int(c.Horizon), inputs[0], inputs[1:]...)
	if err != nil {
		return nil, err
	}
	s.Space, s.Method, s.Seed, s.Precision = space, c.Method, c.SearchSeed, c.Precision
	s.Loss = tune.Loss{Kind: c.Loss, Error: c.Error, Threshold: c.Threshold}
	for field, flag := range map[*int]*count{&s.Trials: c.Trials, &s.Population: c.Population, &s.Origins: c.Origins, &s.Seeds: c.Seeds} {
		if flag != nil {
			*field = int(*flag)
		}
	}
	if c.Holdout != nil {
		s.Holdout = *c.Holdout
	}
	return s, nil
}

func (c *tuneCmd) report(ctx context.Context, con *console, r *tune.Result) error {
	failed := 0
	for _, t := range r.Trials {
		if t.Failure == "" {
			continue
		}
		if failed++; failed == 1 {
			con.say("note: trial %d failed: %s", t.Number, t.Failure)
		}
	}
	for _, w := range r.Warnings {
		con.say("warning: %s", w)
	}
	con.say("%s, %d failed; the best is trial %d, with %v %.6g: %v",
		plural(len(r.Trials), "trial"), failed, r.Best.Number, c.Loss, r.Best.Score, r.Best.Settings)
	file, err := json.MarshalIndent(r.Graph, "", "  ")
	if err == nil {
		err = c.writeShown(ctx, con, c.Output, string(file)+"\n")
	}
	if c.Table == "" {
		return err
	}
	var table bytes.Buffer
	return errors.Join(err, r.WriteCSV(&table), c.writeShown(ctx, con, c.Table, table.String()))
}

// writeShown writes text that has names from a graph file, and may go to a terminal.
func (*tuneCmd) writeShown(ctx context.Context, con *console, out output, text string) error {
	if out == stream && isTerminal(con.stdout) {
		text = printableLines(text)
	}
	return out.writeText(ctx, con, text)
}
