// Echodag fits, runs, forecasts and draws reservoir computers. Its manual is
// docs/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/echodag/echodag/internal/safely"
)

const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// grace is how long an interrupted command has to remove its temporary file.
// Reading and drawing weights heed no context, so they are then abandoned.
const grace = 500 * time.Millisecond

const description = `Reservoir computing: forecast a time series, classify sequences, or fit a graph of your own.

Data is CSV or NPY, with a row for each time; "-" is standard input. To try it:

    echodag generate lorenz --steps 5000 -o lorenz.csv
    echodag forecast lorenz.csv --horizon 100 --plot lorenz.svg`

type commands struct {
	Generate generateCmd `cmd:"" help:"Write a series from a dynamical system."`
	Forecast forecastCmd `cmd:"" help:"Continue a series."`
	Backtest backtestCmd `cmd:"" help:"Measure the automatic forecaster against the baselines."`
	Classify classifyCmd `cmd:"" help:"Label sequences, after learning from labelled ones."`
	Fit      fitCmd      `cmd:"" help:"Fit a model and save it."`
	Train    trainCmd    `cmd:"" help:"Train a graph, or refine a model, by gradients."`
	Run      runCmd      `cmd:"" help:"Pass data through a model or graph, one result row for each row."`
	Draw     drawCmd     `cmd:"" help:"Draw a graph or model as SVG or DOT."`
	Inspect  inspectCmd  `cmd:"" help:"Describe a model or graph."`
	Tune     tuneCmd     `cmd:"" help:"Search a graph's settings for the best forecasts."`
	Worker   workerCmd   `cmd:"" help:"Run tuning trials from a database."`
}

// A usageError is a mistake in the command line, not in a file.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Later signals end the process, but not the echo that a wrapper such as timeout sends.
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run carries out a command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	con := newConsole(stdin, stdout, stderr)
	done := make(chan error, 1)
	go func() { done <- safely.Do(func() error { return dispatch(ctx, con, args) }) }()

	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(grace):
			if err = ctx.Err(); con.saving.Load() {
				con.say("saving the model so far; interrupt again to give it up")
				err = <-done
			}
		}
	}
	switch {
	case err == nil:
		return exitSuccess
	case ctx.Err() != nil:
		con.say("interrupted")
	case errors.As(err, new(usageError)):
		con.say("%v", err)
		return exitUsage
	case !errors.Is(err, syscall.EPIPE):
		con.say("%v", err)
	}
	return exitFailure
}

func dispatch(ctx context.Context, con *console, args []string) error {
	helped := false
	parser, err := kong.New(new(commands),
		kong.Name("echodag"),
		kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.ExplicitGroups([]kong.Group{{Key: "reading", Title: "Reading data:"}, {Key: "computing", Title: "Computing:"}}),
		kong.Writers(con.stdout, con.stderr),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		var names []string
		for _, command := range parser.Model.Children {
			names = append(names, command.Name)
		}
		return usagef("give a command: %s (see --help)", strings.Join(names, ", "))
	}
	command, err := parser.Parse(args)
	switch {
	case helped:
		return nil
	case err != nil:
		return usagef("%w (see --help)", err)
	}
	return command.Run()
}
