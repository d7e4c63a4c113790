// Package cpu is the [backend.Device] that computes on the host.
//
// It uses AVX-512 or AVX2 where the processor has them, and plain Go elsewhere
// or under the build tag purego. They differ by rounding. The number of threads
// never changes a bit of a result, nor does anything that ran before.
//
// A long Run of up to three sequences goes in parallel over time if the program
// has an input and a product on a cycle, and is seen to forget its start. Where
// two stretches join, their states are checked to agree within 32 roundings of
// the largest value (7e-15 of it in float64), and within 1024 roundings of the
// largest that each value has been seen to take. Otherwise the later stretch is
// run again. In such a Run, and no other, the batch and the length may change
// the last bits of a result. The inputs of later steps never do.
//
// The device stores a matrix as dense, sparse or diagonals, whichever is
// fastest. A NaN or an infinity in the operand of a product may therefore reach
// values of the same row that a zero weight would have shielded.
//
// No goroutine outlives the call that started it, and a call takes only cores
// that other calls leave idle.
package cpu

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/kernel"
	"github.com/echodag/echodag/internal/kernel/team"
	"github.com/echodag/echodag/internal/safely"
)

// A Device is the host's processor. Use [New] to make one.
type Device struct {
	threads int
	wide    *kernel.Set[float64]
	narrow  *kernel.Set[float32]
}

var _ backend.Device = (*Device)(nil)

// An Option changes a setting of a Device.
type Option func(*Device)

// Threads sets the most threads that one call may use. The default is
// GOMAXPROCS. If n < 1, the device refuses to compute.
func Threads(n int) Option { return func(d *Device) { d.threads = n } }

// New returns a Device.
func New(opts ...Option) *Device {
	d := &Device{threads: runtime.GOMAXPROCS(0), wide: kernel.Best[float64](), narrow: kernel.Best[float32]()}
	safely.Apply(d, opts)
	return d
}

// Name returns "cpu".
func (*Device) Name() string { return "cpu" }

// ChunkBytes implements [backend.Device]. A chunk has enough steps of a large
// reservoir to run in parallel over time.
func (*Device) ChunkBytes() int { return 128 << 20 }

// Costs are in multiplications of a dense matrix by a vector, of which a core
// does about ten in a nanosecond.
const (
	costOfWaking = 1 << 20 // the least call that repays waking a thread
	costOfPart   = 1 << 14 // the least share of a step that repays handing it over
	costOfPoll   = 1 << 23 // the most work between two looks at the context
)

// maxThreads bounds the memory that a huge thread count would take.
const maxThreads = 1024

func (d *Device) newTeam() (*team.Team, error) {
	if d.threads < 1 {
		return nil, fmt.Errorf("cpu: %d threads, want at least 1", d.threads)
	}
	return team.New(min(d.threads, maxThreads)), nil
}

// share calls work with a team that suits its cost.
func (d *Device) share(cost float64, work func(*team.Team)) (err error) {
	t, err := d.newTeam()
	if err != nil {
		return err
	}
	defer contain(&err)
	if cost >= costOfWaking {
		t.Begin()
		defer t.End()
	}
	work(t)
	return nil
}

// contain turns a panic into an error when deferred.
func contain(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("cpu: %v", r)
	}
}

var (
	errPrecision = errors.New("cpu: unknown precision")
	errBuffer    = errors.New("cpu: a buffer is too short, freed, of another precision or from another device")
	errWeights   = errors.New("cpu: the weights are freed, of another precision or from another device")
)

func precisionOf[T kernel.Float]() backend.Precision {
	if _, ok := any(T(0)).(float32); ok {
		return backend.Float32
	}
	return backend.Float64
}
