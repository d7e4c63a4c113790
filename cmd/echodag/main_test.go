package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/echodag/echodag/backend/cuda"
	"github.com/echodag/echodag/compile"
)

func TestHelp(t *testing.T) {
	for _, command := range []string{"", "generate", "forecast", "backtest", "classify", "fit", "run", "draw", "inspect"} {
		if o := try(t, command+" --help", ""); o.code != exitSuccess || o.stderr != "" || !strings.HasPrefix(o.stdout, "Usage: echodag "+command) {
			t.Errorf("%s --help: got %+v", command, o)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestFailingStandardOutput(t *testing.T) {
	for want, stdout := range map[string]writerFunc{
		"":                       func([]byte) (int, error) { return 0, &fs.PathError{Err: syscall.EPIPE} },
		"echodag: disk; full\n":  func([]byte) (int, error) { return 0, errors.New("disk\nfull") },
		"echodag: panic: oops\n": func([]byte) (int, error) { panic("oops") },
	} {
		var stderr bytes.Buffer
		code := run(t.Context(), strings.Fields("generate lorenz --steps 5"), nil, stdout, &stderr)
		if code != exitFailure || stderr.String() != want {
			t.Errorf("got exit %d and %q, want %q", code, &stderr, want)
		}
	}
}

func TestInterruptWhileReading(t *testing.T) {
	stdin, silent := io.Pipe()
	hangUp := time.AfterFunc(2*time.Second, func() { silent.CloseWithError(io.ErrUnexpectedEOF) })
	defer hangUp.Reset(0)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	var stderr bytes.Buffer
	start := time.Now()
	code := run(ctx, strings.Fields("forecast - --horizon 1"), stdin, io.Discard, &stderr)
	if took := time.Since(start); code != exitFailure || stderr.String() != "echodag: interrupted\n" || took > 1500*time.Millisecond {
		t.Errorf("got exit %d and %q after %v", code, &stderr, took)
	}
}

func TestInterruptKeepsTheOldFile(t *testing.T) {
	files := map[string]string{"old.csv": "old"}
	inFolder(t, files)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	code := run(ctx, strings.Fields("generate lorenz --steps 5 -o old.csv"), nil, io.Discard, io.Discard)
	if got := folder(t); code != exitFailure || !maps.Equal(got, files) {
		t.Errorf("got exit %d and the files %q", code, got)
	}
}

func TestProgress(t *testing.T) {
	var screen bytes.Buffer
	if newConsole(nil, io.Discard, &screen).progress.terminal != nil {
		t.Error("a bar would go to a stream that is no terminal")
	}
	con, half := &console{stderr: &screen}, compile.Status{Task: "replay", Done: 5, Total: 10}
	con.progress.start(&screen)
	con.progress.after = con.progress.after.Add(time.Hour)
	if con.progress.report(half); screen.Len() > 0 {
		t.Errorf("short work shows %q", &screen)
	}
	con.progress.after = time.Time{}
	con.progress.report(half)
	con.say("done")
	wantParts(t, screen.String(), "replay", "50%", " \rechodag: done\n")
}

func TestCUDA(t *testing.T) {
	inFolder(t, map[string]string{"data.csv": csvOf("a", 0, 100, sine), "g.json": plainGraph})
	const line = "fit data.csv --graph g.json -o m --device cuda"
	gpu, err := cuda.Open(0)
	if err != nil {
		wantRefusals(t, exitFailure, map[string][]string{line: {err.Error()}})
		return
	}
	if err := gpu.Close(); err != nil {
		t.Fatal(err)
	}
	succeed(t, line)
	if got := inspectJSON(t, "m").Reports["y"].InputDevice; got != "cuda" {
		t.Errorf("the fit ran on %q", got)
	}
	wantRows(t, succeed(t, "forecast data.csv --model m --horizon 5 --device cuda"), 100, 105, 0.02, sine)
}
