package main

import (
	"cmp"
	"errors"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/compile/optim"
)

// descentFlags are the settings of training by gradients. A count that is not
// given is 0, and leaves the library's default.
type descentFlags struct {
	Epochs    count      `group:"Training:" placeholder:"N" help:"Passes over the data. The default is 100."`
	Loss      optim.Loss `group:"Training:" placeholder:"NAME" help:"squared (the default), absolute or cross-entropy."`
	Optimizer string     `group:"Training:" enum:"adam,adamw,sgd" default:"adam" placeholder:"NAME" help:"adam (the default), adamw or sgd."`
	Rate      float64    `group:"Training:" default:"0.001" placeholder:"R" help:"The learning rate. The default is 0.001."`
	Momentum  *float64   `group:"Training:" placeholder:"M" help:"The momentum of sgd. The default is 0.9."`
	Decay     *float64   `group:"Training:" placeholder:"D" help:"The weight decay of adamw. The default is 0.01."`
	Schedule  string     `group:"Training:" enum:"constant,linear,cosine" default:"constant" placeholder:"NAME" help:"The rate is constant (the default), or falls to zero: linear or cosine."`
	Clip      *float64   `group:"Training:" placeholder:"NORM" help:"Shorten each gradient to this norm."`
	Penalty   float64    `group:"Training:" placeholder:"L" help:"Add L times the squares of the trained matrices to the loss."`
	Window    count      `group:"Training:" placeholder:"N" help:"Rows that a gradient spans. The default is 256, or a whole forecast."`
	Horizon   count      `group:"Training:" placeholder:"H" help:"Train through the closed loop, on forecasts of H steps."`
	Stride    count      `group:"Training:" placeholder:"N" help:"Rows between those forecasts. The default is H."`
	Batch     count      `group:"Training:" placeholder:"N" help:"Forecasts in a step. The default is 32."`
	Holdout   float64    `group:"Training:" placeholder:"SHARE" help:"Validate on this last share of the rows, and keep the best weights."`
	Patience  count      `group:"Training:" placeholder:"N" help:"Stop after N epochs without a better validation loss. The default is 10."`
}

func (f descentFlags) options() ([]compile.TrainOption, error) {
	switch {
	case f.Momentum != nil && f.Optimizer != "sgd":
		return nil, errors.New("--momentum needs --optimizer sgd")
	case f.Decay != nil && f.Optimizer != "adamw":
		return nil, errors.New("--decay needs --optimizer adamw")
	case f.Horizon == 0 && (f.Stride > 0 || f.Batch > 0):
		return nil, errors.New("--stride and --batch need --horizon")
	case f.Patience > 0 && f.Holdout == 0:
		return nil, errors.New("--patience needs --holdout")
	}
	opts := []compile.TrainOption{
		compile.Optimizer(map[string]optim.Optimizer{
			"adam":  optim.Adam(f.Rate),
			"adamw": optim.AdamW(f.Rate, *cmp.Or(f.Decay, new(0.01))),
			"sgd":   optim.SGD(f.Rate, *cmp.Or(f.Momentum, new(0.9))),
		}[f.Optimizer]),
		compile.Schedule(map[string]optim.Schedule{"constant": optim.Constant, "linear": optim.Linear, "cosine": optim.Cosine}[f.Schedule]),
		compile.Loss(f.Loss), compile.Penalty(f.Penalty), compile.Holdout(f.Holdout),
	}
	if f.Clip != nil {
		opts = append(opts, compile.Clip(*f.Clip))
	}
	given := func(n count, option func(int) compile.TrainOption) {
		if n > 0 {
			opts = append(opts, option(int(n)))
		}
	}
	given(f.Epochs, compile.Epochs)
	given(f.Window, compile.Window)
	given(f.Horizon, compile.Horizon)
	given(f.Stride, compile.Stride)
	given(f.Batch, compile.BatchSize)
	given(f.Patience, compile.Patience)
	return opts, compile.CheckTrainOptions(opts...)
}
