package compile_test

import (
	"io"
	"path/filepath"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
)

func third[T, U any](_ T, _ U, err error) error { return err }

func TestAModelWithoutAGraphSaysSo(t *testing.T) {
	ctx, x := t.Context(), column(1, 2, 3)
	data := compile.Data{"u": x}
	for _, m := range []*compile.Model{nil, {}} {
		for _, err := range []error{
			second(m.Fit(ctx, x)), second(m.FitTargets(ctx, compile.Example{})), third(m.Train(ctx, []compile.Example{{}})),
			second(m.Run(ctx, data)), third(m.RunFrom(ctx, compile.State{}, data)), second(m.Probe(ctx, data, "u")),
			second(m.Forecast(ctx, 1)), third(m.FillGaps(ctx, data, 1, 1)), second(m.End(ctx)), second(m.NewLearner(ctx)),
			second(m.With()), second(m.Adjust("h")), second(m.WithParams("h", nil)), second(m.WithColumns(nil)),
			second(m.Predicts()), third(m.Lowered()), second(m.Embed(gorgonia.NewGraph(), 1)),
			m.Encode(io.Discard), m.Save(filepath.Join(t.TempDir(), "model")),
		} {
			wantError(t, err, "the model has no graph")
		}
		wantError(t, second(m.StepFrom(make([]float64, 1), compile.State{})), "the session has no model")
	}
	wantError(t, new(compile.Model).Graph().Err(), "the graph is nil")
}

func TestANilDeviceIsRefused(t *testing.T) {
	wantError(t, second(compile.Graph(classic(3), compile.Device((*cpu.Device)(nil)))), "the device is nil")
}
