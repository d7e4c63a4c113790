package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cuda"
	"github.com/echodag/echodag/compile"
)

// A count is a flag's whole number, at least 1.
type count int

// Decode takes even "-3", which kong would mistake for a flag.
func (c *count) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	text := fmt.Sprint(token.Value)
	n, err := strconv.Atoi(text)
	switch {
	case token.IsEOL():
		return errors.New("want a number after it")
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%s is out of range", text)
	case err != nil || n < 1:
		return fmt.Errorf("want a whole number of at least 1, not %q", text)
	}
	*c = count(n)
	return nil
}

// A level is a flag's probability.
type level float64

func (l *level) UnmarshalText(text []byte) error {
	p, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(p > 0 && p < 1) {
		return fmt.Errorf("want a number between 0 and 1, such as 0.9, not %q", text)
	}
	*l = level(p)
	return nil
}

type device string

const cudaDevice device = "cuda"

// computeFlags say where and how a model computes.
type computeFlags struct {
	Device    device             `group:"computing" enum:"cpu,cuda" default:"cpu" placeholder:"NAME" help:"Compute on cpu (the default) or cuda."`
	Precision *backend.Precision `group:"computing" placeholder:"NAME" help:"float64 or float32. The default is a saved model's own, or else float64."`
}

// compute calls work with the options for its model, while the device is open.
func (f computeFlags) compute(con *console, work func([]compile.Option) error) (err error) {
	opts := []compile.Option{compile.Progress(con.progress.report), compile.Logger(slog.New(warnings{con}))}
	if f.Precision != nil {
		opts = append(opts, compile.Precision(*f.Precision))
	}
	if f.Device == cudaDevice {
		var gpu *cuda.Device
		if gpu, err = cuda.Open(0); err != nil {
			return fmt.Errorf("--device cuda: %w", err)
		}
		defer func() { err = errors.Join(err, gpu.Close()) }()
		opts = append(opts, compile.Device(gpu))
	}
	return work(opts)
}
