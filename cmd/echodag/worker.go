package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/echodag/echodag/auto/tune/cluster"
)

// workFlags say where trials run.
type workFlags struct {
	Workers  count  `group:"computing" placeholder:"N" help:"How many trials this process runs at once. The default is one for each core."`
	Database string `group:"computing" env:"ECHODAG_DATABASE_URL" placeholder:"URL" help:"The PostgreSQL database that holds the trials."`

	// The parser would quote a stray word, which may be the rest of a password with a space.
	Strays []string `arg:"" optional:"" hidden:""`
}

// BeforeReset keeps Strays out of the help, which lists even a hidden argument.
func (workFlags) BeforeReset(ctx *kong.Context) error { //nolint:unparam // kong's signature
	command := ctx.Selected()
	command.Positional = slices.DeleteFunc(command.Positional, func(p *kong.Positional) bool { return p.Tag.Hidden })
	return nil
}

func (f workFlags) workers() int { return cmp.Or(int(f.Workers), runtime.GOMAXPROCS(0)) }

// Validate refuses stray words without showing them.
func (f workFlags) Validate() error {
	if len(f.Strays) > 0 {
		return errors.New("unexpected argument, not shown in case it holds a password; a database URL goes behind --database, in quotes")
	}
	return nil
}

type workerCmd struct{ workFlags }

func (*workerCmd) Help() string {
	return `It runs the trials that "echodag tune --database" queues, of any study, until it is interrupted.`
}

func (c *workerCmd) Run(ctx context.Context, con *console) error {
	if c.Database == "" {
		return usagef("give a database, with --database or ECHODAG_DATABASE_URL")
	}
	db, err := cluster.Open(ctx, c.Database, cluster.Logger(slog.New(slog.NewTextHandler(con.stderr, nil))))
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Work(ctx, c.workers())
}
