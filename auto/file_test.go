package auto

import (
	"bytes"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/internal/modeltest"
)

func TestRoundTrip(t *testing.T) {
	known := simulate(130, 2, walk())
	f := mustFit(t, simulate(120, 1, monthly, walk()), 6, Known(rowsOf(known, 0, 120)))
	var b bytes.Buffer
	modeltest.Check(t, f.Encode(&b))
	g, err := Load(&b)
	modeltest.Check(t, err)
	modeltest.Check(t, g.Graph().Err())
	if future := Future(rowsOf(known, 120, 130)); !mat.Equal(mustForecast(t, f, 10, future).Values, mustForecast(t, g, 10, future).Values) {
		t.Error("the loaded forecaster differs")
	}
}
