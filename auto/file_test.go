package auto

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/modeltest"
)

// varied returns a forecaster with smoothers and models, and its option for 10 steps.
func varied(t *testing.T) (*Forecaster, ForecastOption) {
	known := simulate(70, 2, walk())
	data := simulate(60, 1, monthly, func(t, noise float64) float64 { return wave(t, 4.1) + noise/100 })
	f := mustFit(t, data, 6, Known(rowsOf(known, 0, 60)), Names([]string{"a", "b"}, []string{"k"}), Seasons(12))
	if len(f.Models()) == 0 || len(f.Models()) == len(f.members) {
		t.Fatalf("its members are of one sort: %v", f.Report())
	}
	return f, Future(rowsOf(known, 60, 70))
}

func TestFile(t *testing.T) {
	f, future := varied(t)
	file := encoded(t, f)
	g, err := Load(bytes.NewReader(file))
	modeltest.Check(t, err)
	var bands [2]*Interval
	for i, f := range []*Forecaster{f, g} {
		bands[i], err = mustForecast(t, f, 10, future).Interval(0.8)
		modeltest.Check(t, err)
	}
	if !mat.Equal(bands[0].Lower, bands[1].Lower) || !mat.Equal(bands[0].Upper, bands[1].Upper) || !slices.Equal(g.Report().Known, []string{"k"}) {
		t.Error("the loaded forecaster differs")
	}
	if !regexp.MustCompile(`"member\d+/readout.weights"`).Match(file) {
		t.Error("no tensor has the weights of a member")
	}

	_, err = echodag.Load(bytes.NewReader(file))
	wantError(t, err, "not a model: it holds an automatic forecaster")
	for _, model := range f.Models() {
		var b bytes.Buffer
		modeltest.Check(t, model.Encode(&b))
		_, err = Load(&b)
		wantError(t, err, "not a forecaster: it holds a single model")
	}
	_, err = Load(bytes.NewReader(file[:len(file)-1]))
	wantError(t, err, "truncated")
}

// Whole numbers are the sizes. With any of them changed, and the checksum made
// to match, a file is refused or works.
func TestLoadTrustsNoSize(t *testing.T) {
	f, future := varied(t)
	c, err := container.Read(bytes.NewReader(encoded(t, f)))
	modeltest.Check(t, err)
	text, refused, seen := c.Meta[aboutKey], 0, map[string]int{}
	for _, at := range regexp.MustCompile(`("\w+":\[?)(\d+)[,}\]]`).FindAllStringSubmatchIndex(text, -1) {
		key := text[at[2]:at[3]]
		if seen[key]++; seen[key] > 2 || testing.Short() && seen[key] > 1 {
			continue
		}
		for _, size := range []string{"-1", "0", "3", "4000000000000000000"} {
			var b bytes.Buffer
			c.Meta[aboutKey] = text[:at[4]] + size + text[at[5]:]
			modeltest.Check(t, c.Write(&b))
			g, err := Load(&b)
			if err != nil {
				refused++
				continue
			}
			if _, err := mustForecast(t, g, 10, future).Interval(0.9); err != nil {
				t.Errorf("%s%s: %v", key, size, err)
			}
		}
	}
	if refused < 20 {
		t.Errorf("only %d files were refused", refused)
	}
}

func TestGraphHasEveryMember(t *testing.T) {
	f, _ := varied(t)
	g := f.Graph()
	modeltest.Check(t, g.Err())
	nodes, weighted, readouts := g.Nodes(), 0, 0
	for _, m := range f.Report().Members {
		if m.Weight > 0 {
			weighted++
			readouts += strings.Count(m.Name, " lag")
		}
	}
	if got := len(nodes[len(nodes)-1].In); got != weighted || len(g.Readouts()) != readouts {
		t.Errorf("it has %d members and %d readouts, want %d and %d", got, len(g.Readouts()), weighted, readouts)
	}
}
