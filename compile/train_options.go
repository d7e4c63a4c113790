package compile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/echodag/echodag/compile/optim"
	"github.com/echodag/echodag/internal/reals"
	"github.com/echodag/echodag/internal/safely"
)

// A TrainOption changes a setting of [Model.Train].
type TrainOption func(*trainOptions)

type trainOptions struct {
	optimizer     optim.Optimizer
	schedule      optim.Schedule
	loss          optim.Loss
	losses        map[string]optim.Loss
	clip, penalty float64

	epochs, batchSize       int
	window, horizon, stride *int // nil unless given

	validation []Example
	holdout    float64
	patience   int
	onEpoch    func(Epoch)
}

const (
	defaultWindow = 256
	maxEpochs     = 1 << 30
)

func newTrainOptions(opts []TrainOption) (*trainOptions, error) {
	o := &trainOptions{
		optimizer: optim.Adam(1e-3), schedule: optim.Constant, losses: map[string]optim.Loss{},
		clip: math.Inf(1), epochs: 100, batchSize: 32, patience: 10,
	}
	safely.Apply(o, opts)
	counts := map[string]*int{
		"epochs": &o.epochs, "the batch size": &o.batchSize, "the patience": &o.patience,
		"the window": o.window, "the horizon": o.horizon, "the stride": o.stride,
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		if n := counts[what]; n != nil && *n < 1 {
			return nil, fmt.Errorf("%s must be at least 1, not %d", what, *n)
		}
	}
	switch {
	case o.optimizer == nil || o.schedule == nil:
		return nil, errors.New("the optimiser or the schedule is nil")
	case o.epochs > maxEpochs:
		return nil, fmt.Errorf("epochs must be at most %d, not %d", maxEpochs, o.epochs)
	case !(o.clip > 0):
		return nil, fmt.Errorf("the norm to clip at must be above 0, not %v", o.clip)
	case o.penalty < 0 || !reals.Finite(o.penalty):
		return nil, fmt.Errorf("the penalty must be finite and at least 0, not %v", o.penalty)
	case !(o.holdout >= 0 && o.holdout < 1):
		return nil, fmt.Errorf("the share to hold out must be in [0, 1), not %v", o.holdout)
	case o.holdout > 0 && o.validation != nil:
		return nil, errors.New("give either validation examples or a share to hold out")
	case o.stride != nil && o.horizon == nil:
		return nil, errors.New("a stride needs a horizon")
	}
	_, err := o.optimizer.Start(0)
	return o, err
}

// CheckTrainOptions reports settings that [Model.Train] would refuse for any data.
func CheckTrainOptions(opts ...TrainOption) error {
	_, err := newTrainOptions(opts)
	return err
}

func (o *trainOptions) lossOf(target string) optim.Loss {
	if l, ok := o.losses[target]; ok {
		return l
	}
	return o.loss
}

// windowRows returns the most rows that a step takes of each sequence.
func (o *trainOptions) windowRows() int {
	switch {
	case o.window != nil:
		return *o.window
	case o.horizon != nil:
		return math.MaxInt
	}
	return defaultWindow
}

// Optimizer sets the optimiser. The default is optim.Adam(1e-3).
func Optimizer(rule optim.Optimizer) TrainOption { return func(o *trainOptions) { o.optimizer = rule } }

// Schedule varies the learning rate over the epochs. By default it is constant.
func Schedule(s optim.Schedule) TrainOption { return func(o *trainOptions) { o.schedule = s } }

// Loss sets the loss of the named targets or, given no name, of all others. The
// default is optim.Squared. The losses of the targets add up.
func Loss(l optim.Loss, targets ...string) TrainOption {
	return func(o *trainOptions) {
		if len(targets) == 0 {
			o.loss = l
		}
		for _, name := range targets {
			o.losses[name] = l
		}
	}
}

// Clip shortens each step's gradient, over all parameters together, to at most
// the given Euclidean norm. The default is +Inf.
func Clip(norm float64) TrainOption { return func(o *trainOptions) { o.clip = norm } }

// Penalty has training minimise the loss plus λ·Σw² over the trained matrices,
// but not the vectors. For a readout of width k on n rows, λ = α/(n·k) is ridge
// regression. The reported losses leave it out.
func Penalty(lambda float64) TrainOption { return func(o *trainOptions) { o.penalty = lambda } }

// Epochs sets the number of passes over the data. The default is 100.
func Epochs(n int) TrainOption { return func(o *trainOptions) { o.epochs = n } }

// BatchSize sets how many examples, or forecasts, take a step together. The
// default is 32.
func BatchSize(n int) TrainOption { return func(o *trainOptions) { o.batchSize = n } }

// Window truncates backpropagation: a batch takes a step for every so many
// rows, and its state passes to the next window, but no gradient passes back.
// Memory grows with the window, not with the data. The default is 256 or, with
// a [Horizon], a whole forecast with its history.
func Window(rows int) TrainOption { return func(o *trainOptions) { o.window = &rows } }

// Horizon trains through the closed loop, on forecasts of so many steps. Each
// is what [Model.Forecast] gives after a history of one row more than the
// washout, and the gradient flows through that history too.
func Horizon(steps int) TrainOption { return func(o *trainOptions) { o.horizon = &steps } }

// Stride sets the rows from the start of one forecast to that of the next. The
// default is the [Horizon], which scores each row once.
func Stride(rows int) TrainOption { return func(o *trainOptions) { o.stride = &rows } }

// Validation gives examples to score after each epoch, without noise. Training
// then returns the weights that scored best, which may be those it started from.
func Validation(examples ...Example) TrainOption {
	return func(o *trainOptions) { o.validation = append([]Example{}, examples...) }
}

// Holdout takes the [Validation] data from the training data: the last share of
// the rows of a single example, or that share of several, picked at random.
func Holdout(share float64) TrainOption { return func(o *trainOptions) { o.holdout = share } }

// Patience stops training after so many epochs without a better validation
// loss. The default is 10.
func Patience(epochs int) TrainOption { return func(o *trainOptions) { o.patience = epochs } }

// OnEpoch has report called after each epoch, on the goroutine that trains.
// [Progress] reports each step.
func OnEpoch(report func(Epoch)) TrainOption { return func(o *trainOptions) { o.onEpoch = report } }
