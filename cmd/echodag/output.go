package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/echodag/echodag/internal/atomicfile"
	"github.com/echodag/echodag/series"
)

// An output is the path of a file to write.
type output string

func (out *output) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errEmptyPath
	}
	*out = output(text)
	return nil
}

func (out output) extension() string { return strings.ToLower(filepath.Ext(string(out))) }

// sameAs compares the paths of files that need not exist yet.
func (out output) sameAs(other output) bool {
	a, errA := filepath.Abs(string(out))
	b, errB := filepath.Abs(string(other))
	return out == other || errA == nil && errB == nil && a == b
}

// checkFiles finds, before any work is done, the paths that cannot go together.
func checkFiles(con *console, out output, inputs ...input) error {
	if i := slices.Index(inputs, stream); i >= 0 && slices.Contains(inputs[i+1:], stream) {
		return usagef("only one file can come from standard input")
	}
	if out == stream {
		return nil
	}
	old, err := os.Stat(string(out))
	if err != nil {
		// The path is not cleaned, since ".." may follow a link.
		folder, _ := filepath.Split(string(out))
		if _, err := os.Stat(folder + "."); err != nil {
			return fmt.Errorf("%s: there is no folder %s to write in", out, folder)
		}
		return nil
	}
	if old.IsDir() {
		return fmt.Errorf("%s: it is a folder, not a file", out)
	}
	for _, in := range inputs {
		if info, err := in.stat(con); err == nil && info.Mode().IsRegular() && os.SameFile(info, old) {
			return usagef("writing %s would overwrite an input, %v", out, in)
		}
	}
	return nil
}

// write replaces the file with what encode produces, or leaves it untouched.
func (out output) write(ctx context.Context, con *console, encode func(io.Writer) error) error {
	con.progress.clear()
	fill := func(w io.Writer) error { return encode(interruptible{ctx, w}) }
	if out == stream {
		return fill(con.stdout)
	}
	return atomicfile.Write(string(out), fill)
}

func (out output) writeText(ctx context.Context, con *console, text string) error {
	return out.write(ctx, con, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// writeJSON writes a result, which only package json needs to know the type of.
func (out output) writeJSON(ctx context.Context, con *console, result any) error {
	text, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	return out.print(ctx, con, string(text)+"\n")
}

// print writes text for people.
func (out output) print(ctx context.Context, con *console, text string) error {
	return out.writeText(ctx, con, printableLines(text))
}

// An interruptible is a writer that fails once its context ends.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}

// foreignFormats are the extensions that promise something other than CSV or NPY.
var foreignFormats = strings.Fields(`.arrow .bz2 .dot .feather .gif .gz .h5 .hdf5 .html .jpeg .jpg .json
	.mat .nc .npz .ods .parquet .pdf .pkl .png .safetensors .svg .tsv .xls .xlsx .xml .xz .zip .zst`)

// tableFlag says where a command's table goes.
type tableFlag struct {
	Output output `short:"o" default:"-" placeholder:"FILE" help:"Write to FILE, not to standard output: NPY if it ends in .npy, or else CSV."`
}

func (f tableFlag) check(con *console, inputs ...input) error {
	if ext := f.Output.extension(); slices.Contains(foreignFormats, ext) {
		return usagef("-o %s: cannot write a table as %s; use .csv or .npy", f.Output, ext)
	}
	return checkFiles(con, f.Output, inputs...)
}

// textFlag says where a result goes that is text, or JSON on request.
type textFlag struct {
	Output output `short:"o" default:"-" placeholder:"FILE" help:"Write the result to FILE, not to standard output."`
}

func (f textFlag) checkText(con *console, asJSON bool, inputs ...input) error {
	if ext := f.Output.extension(); ext == ".npy" || slices.Contains(foreignFormats, ext) && (ext != ".json" || !asJSON) {
		return usagef("-o %s: the result is text, or JSON with --json", f.Output)
	}
	return checkFiles(con, f.Output, inputs...)
}

func (out output) writeTable(ctx context.Context, con *console, t *series.Table) error {
	if out.extension() == ".npy" {
		return out.write(ctx, con, t.WriteNPY)
	}
	if out == stream && isTerminal(con.stdout) {
		t = printableTable(t)
	}
	return out.write(ctx, con, t.WriteCSV)
}

func printableTable(t *series.Table) *series.Table {
	safe := &series.Table{Names: allPrintable(t.Names), Values: t.Values}
	if t.Time != nil {
		safe.Time = &series.Times{Name: printable(t.Time.Name), Labels: allPrintable(t.Time.Labels)}
	}
	return safe
}
