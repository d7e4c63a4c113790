package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/echodag/echodag/compile"
)

// warnings is a log handler that prints the library's records as messages.
type warnings struct{ con *console }

func (warnings) Enabled(context.Context, slog.Level) bool { return true }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler     { return w }
func (w warnings) WithGroup(string) slog.Handler          { return w }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	subject := ""
	for a := range r.Attrs {
		subject += a.Key + " " + quoted([]string{a.Value.String()}) + ": "
	}
	w.con.say("warning: %s%s", subject, r.Message)
	return nil
}

// quiet drops the warnings about models that package auto chose, since they are
// not the user's to mend.
func quiet(opts []compile.Option) []compile.Option {
	return append(slices.Clip(opts), compile.Logger(nil))
}
