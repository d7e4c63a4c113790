package readout

import (
	"context"
	"fmt"
	"runtime"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout/internal/host"
)

func isHost(dev backend.Device) bool {
	_, ok := dev.(backend.Host)
	return ok
}

// bridge moves the solve to the CPU, in float64, unless it is there already.
func (p *problem) bridge(lacking string) error {
	if isHost(p.dev) {
		return nil
	}
	reason := fmt.Sprintf("device %q lacks %s", p.dev.Name(), lacking)
	if p.Bridge != nil && !*p.Bridge {
		return fmt.Errorf("%s, and %w", reason, ErrNoBridge)
	}
	p.dev = cpu.New()
	p.report.SolveDevice, p.report.SolvePrecision = p.dev.Name(), backend.Float64
	p.report.Fallbacks = append(p.report.Fallbacks, reason)
	p.warn("%s, so the fit used the CPU, in float64", reason)
	return nil
}

// engine returns the processor, for something that no accelerator has.
func (p *problem) engine(what string) (host.Engine, error) {
	if err := p.bridge(what); err != nil {
		return host.Engine{}, err
	}
	threads := p.dev.(backend.Host).Threads()
	if threads < 1 {
		return host.Engine{}, fmt.Errorf("the device has %d threads, want at least 1", threads)
	}
	return host.Engine{Threads: min(threads, runtime.GOMAXPROCS(0)), Precision: p.report.SolvePrecision}, nil
}

// workIn sets the precision of the solve, and returns what it has become: only
// a host solves in float32.
func (p *problem) workIn(precision backend.Precision) (backend.Precision, error) {
	if isHost(p.input) || precision == backend.Float64 {
		p.report.SolvePrecision = precision
		return precision, nil
	}
	return backend.Float64, p.bridge("solves in float32")
}

// eachOnDevice is each, on the device that solves.
func (p *problem) eachOnDevice(ctx context.Context, f func(node.Chunk) error) error {
	if isHost(p.dev) == isHost(p.input) {
		return p.each(ctx, f)
	}
	return p.each(ctx, func(c node.Chunk) error {
		data, err := p.download(c.Features)
		if err != nil {
			return err
		}
		if c.Features.X, err = upload(p.dev, backend.Float64, data); err != nil {
			return err
		}
		defer c.Features.X.Free()
		return f(c)
	})
}
