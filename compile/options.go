package compile

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/safely"
)

// An Option says where and how a model computes.
type Option func(*options)

type options struct {
	device    backend.Device
	precision backend.Precision
	bound     float64
	progress  func(Status)
	logger    *slog.Logger
}

func defaults() options { return options{device: cpu.New(), bound: 100} }

func (o *options) apply(opts []Option) error {
	safely.Apply(o, opts)
	switch dev := reflect.ValueOf(o.device); {
	case o.device == nil || dev.Kind() == reflect.Pointer && dev.IsNil():
		return errors.New("the device is nil")
	case !(o.bound >= 0):
		return fmt.Errorf("the bound must be at least 0, not %v", o.bound)
	}
	_, err := o.precision.MarshalText()
	return err
}

// Device sets the device. The default is the CPU.
func Device(dev backend.Device) Option { return func(o *options) { o.device = dev } }

// Precision sets the precision of states and products. The default is
// float64. Weights are kept, and fits solved, in float64 either way.
func Precision(p backend.Precision) Option { return func(o *options) { o.precision = p } }

// Bound sets how far a forecast may leave the range of its training targets,
// in widths of that range, before it ends in a [DivergenceError]. The default
// is 100; +Inf lets any finite value pass.
func Bound(widths float64) Option { return func(o *options) { o.bound = widths } }

// Progress has report called after each chunk of rows, on the goroutine that
// asked for the work.
func Progress(report func(Status)) Option { return func(o *options) { o.progress = report } }

// Logger has warnings logged, each with the attribute "node": doubts about a
// node's settings, and the warnings in the report of a fit.
func Logger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }

func (o *options) warn(node string, warnings ...string) {
	for _, w := range warnings {
		if o.logger != nil {
			o.logger.Warn(w, "node", node)
		}
	}
}

// A Status says how far a pass over data has come. One call may make several passes.
type Status struct {
	Task        string // for people to read, such as `fit "next"`
	Done, Total int    // rows
}
