package nodetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// build returns the model of g on a device, fitted to e if the kind learns.
func (s *subject) build(ctx context.Context, g *graph.Graph, dev backend.Device, e compile.Example) (*compile.Model, error) {
	model, err := compile.Graph(g, compile.Device(dev))
	if _, learns := s.kind.(node.Learner); !learns || err != nil {
		return model, err
	}
	return model.FitTargets(ctx, e)
}

// lesson returns an example in which every fifth row has no weight. Only what
// those rows hold depends on filler.
func (s *subject) lesson(filler float64) compile.Example {
	n, rng := 60+5*s.widths[0], node.Seed(1).Stream("lesson")
	e := compile.Example{Weights: slices.Repeat([]float64{1, 2, 1, 0.5, 0}, n/5)}
	table := func(width int, low, high float64) *mat.Dense {
		m := uniform(rng, n, width, low, high)
		for i := 4; i < n; i += 5 {
			m.SetRow(i, slices.Repeat([]float64{filler}, width))
		}
		return m
	}
	e.Inputs = compile.Data{source(0): table(s.widths[0], s.low, s.high)}
	if node.IsReadout(s.kind) {
		e.Targets = compile.Data{name: table(s.graph.Width(name), -1, 1)}
	}
	return e
}

func (s *subject) checkFit(ctx context.Context) (err error) {
	s.example = s.lesson(s.low)
	if s.model, err = s.build(ctx, s.graph, s.device, s.example); err != nil {
		return err
	}
	s.data = s.draw(rows)
	if _, learns := s.kind.(node.Learner); !learns {
		return nil
	}
	if s.want, err = s.model.Run(ctx, s.data); err != nil {
		return err
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := s.model.FitTargets(cancelled, s.example); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("a cancelled fit must return the error of its context, not %q", fmt.Sprint(err))
	}
	refit := func(what string, tol float64, dev backend.Device, e compile.Example) error {
		return s.agrees(ctx, what, tol, func() (*compile.Model, error) { return s.build(ctx, s.graph, dev, e) })
	}
	return cmp.Or(
		refit("in a second fit", sameBits, s.device, s.example),
		refit("with other values in the rows of no weight", sameSum, s.device, s.lesson(s.high)),
		refit("fitted in small chunks on the reference device", sameFit, &backendtest.Reference{Chunk: 200}, s.example))
}

func (s *subject) checkRun(ctx context.Context) (err error) {
	if s.want, err = s.model.Run(ctx, s.data); err != nil {
		return err
	}
	with := func(what string, tol float64, opt compile.Option) error {
		return s.agrees(ctx, what, tol, func() (*compile.Model, error) { return s.model.With(opt) })
	}
	return cmp.Or(
		with("on the reference device", sameSum, compile.Device(new(backendtest.Reference))),
		with("row by row", sameSum, compile.Device(&backendtest.Reference{Chunk: 1})),
		with("in float32", sameInSingle, compile.Precision(backend.Float32)))
}

func (s *subject) checkSession(context.Context) error {
	session := s.model.NewSession()
	defer session.Close()
	got, total := compile.Results{}, 0
	for output, want := range s.want {
		got[output], total = mat.NewDense(rows, s.graph.Width(output), nil), total+want.RawMatrix().Cols
	}
	for t := range rows {
		var in [][]float64
		for i := range s.widths {
			in = append(in, mat.Row(nil, t, s.data[source(i)]))
		}
		out := make([]float64, total)
		if err := session.Step(out, in...); err != nil {
			return err
		}
		for _, output := range s.graph.Outputs() {
			out = out[copy(got[output].RawRowView(t), out):]
		}
	}
	return s.compare("step by step", got, s.want, sameSum)
}

func (s *subject) checkGraphFile(ctx context.Context) error {
	text, err := json.Marshal(s.graph)
	if err != nil {
		return err
	}
	err = s.agrees(ctx, "read back", sameBits, func() (*compile.Model, error) {
		g, err := graph.Decode(bytes.NewReader(text), s.kinds())
		if err != nil {
			return nil, err
		}
		if again, err := json.Marshal(g); err != nil || !bytes.Equal(again, text) {
			return nil, cmp.Or(err, fmt.Errorf("the file becomes\n%s", again))
		}
		return s.build(ctx, g, s.device, s.example)
	})
	if err != nil {
		return fmt.Errorf("%w\nEvery setting must be in the JSON form or in the Defaults. The file is\n%s", err, text)
	}
	return nil
}

func (s *subject) checkModelFile(ctx context.Context) error {
	var file bytes.Buffer
	if err := s.model.Encode(&file); err != nil {
		return err
	}
	return s.agrees(ctx, "read back", sameBits, func() (*compile.Model, error) {
		return compile.Decode(&file, s.kinds(), compile.Device(s.device))
	})
}

func (s *subject) checkForecast(ctx context.Context) error {
	const horizon, batch = 6, 3
	model, err := s.model.With(compile.Bound(math.Inf(1)))
	if err != nil {
		return err
	}
	starts := make([]compile.Start, batch)
	for i := range starts {
		starts[i] = compile.Start{History: s.draw(rows), Future: s.draw(horizon - 1)}
		delete(starts[i].Future, source(0))
	}
	together, err := model.ForecastBatch(ctx, horizon, starts...)
	if err != nil {
		return err
	}
	for i, start := range starts {
		alone, err := model.ForecastBatch(ctx, horizon, start)
		if err != nil {
			return err
		}
		start.Future[source(0)] = alone[0][loop{}.Name()].Slice(0, horizon-1, 0, s.widths[0])
		replay := compile.Data{}
		for input, history := range start.History {
			all := new(mat.Dense)
			all.Stack(history, start.Future[input])
			replay[input] = all
		}
		run, err := model.Run(ctx, replay)
		if err != nil {
			return err
		}
		for output, all := range run {
			run[output] = mat.DenseCopyOf(all.Slice(rows-1, rows-1+horizon, 0, s.graph.Width(output)))
		}
		err = cmp.Or(s.compare("in a batch", together[i], alone[0], sameSum), s.compare("in a closed loop", alone[0], run, sameSum))
		if err != nil {
			return err
		}
	}
	return nil
}
