package tune_test

import (
	"context"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/node"
)

// unscored gives every trial a score of 0, and does no work.
var unscored = tune.On(repeater(1))

func TestParseRange(t *testing.T) {
	choices := func(texts ...string) (list []json.RawMessage) {
		for _, text := range texts {
			list = append(list, []byte(text))
		}
		return list
	}
	for text, want := range map[string]tune.Range{
		"p=-1:.5":                 {Low: -1, High: 0.5},
		"p=1e-9:1:log":            {Low: 1e-9, High: 1, Log: true},
		"p=1:1e3:int:log":         {Low: 1, High: 1000, Log: true, Integer: true},
		"p = off, 1,.5,true":      {Choices: choices(`"off"`, "1", "0.5", "true")},
		`p=[{"kind":"a"},[1, 2]]`: {Choices: choices(`{"kind":"a"}`, "[1, 2]")},
	} {
		if want.Path = "p"; !reflect.DeepEqual(ranges(t, text)[0], want) {
			t.Errorf("%s is %+v, want %+v", text, ranges(t, text)[0], want)
		}
	}
	for text, want := range map[string]string{
		"p": "PATH=", "p=": "PATH=", "p=a,,b": "PATH=", "p=a:b": "PATH=", "p=0:1:ln": "PATH=", "=0:1": "no path", "p=[]": "empty", "p=[1": "JSON",
		"p=1:0": "lower first", "p=0:inf": "finite", "p=nan:1": "finite", "p=0:1:log": "above 0", "p=0.5:3:int": "whole",
	} {
		_, err := tune.ParseRange(text)
		wantError(t, err, text, want)
	}
}

func TestDrawsFillTheirRanges(t *testing.T) {
	s := newStudy(t, plain, "h.leak=0.9999:1", "h.noise=1e-8:1:log", "h.units=11:14:int", "h.bias=true,false")
	s.Method, s.Trials = tune.Random, 1500 // more than one generation
	r := run(t, s, unscored)
	for _, c := range []struct {
		path  string
		count func(v float64) bool
		share float64
	}{
		{"h.leak", func(v float64) bool { return v >= 0.9999 && v < 0.99993 }, 0.3},
		{"h.noise", func(v float64) bool { return v >= 1e-8 && v < 1e-6 }, 0.25},
		{"h.units", func(v float64) bool { return v == 11 }, 0.25},
		{"h.units", func(v float64) bool { return v == 14 }, 0.25},
	} {
		share := 0.0
		for _, trial := range r.Trials {
			var v float64
			if modeltest.Check(t, json.Unmarshal(trial.Settings[c.path], &v)); c.count(v) {
				share += 1.0 / 1500
			}
		}
		if math.Abs(share-c.share) > 0.045 { // four deviations
			t.Errorf("%s: the share is %v, want %v", c.path, share, c.share)
		}
	}
}

const deep = `{"seed": 9007199254740993, "washout": 500, "inputs": [{"name": "u", "width": 3}], "nodes": [
	{"name": "h1", "kind": "esn", "in": ["u"], "units": 2, "leak": [0.1, 0.2], "spectral_radius": "off"},
	{"name": "h2", "kind": "esn", "in": ["h1", "u"], "units": 20},
	{"name": "h2.y", "kind": "auto", "in": ["h2"], "width": 3}], "outputs": ["h2.y"], "feedback": [{"from": "h2.y", "to": "u"}]}`

func TestPathsReachAnySetting(t *testing.T) {
	s := newStudy(t, deep, "washout=7", "scaling=minmax", "feedback.0.delay=1", "h1.leak.1=0.7", "h?.activation=relu",
		"h2.topology.p=0.4", "h2.topology.kind=erdos_renyi", "h2.driver_init.scaling=0.25", "h2.y.kind=ridge", "h2.y.solver=lu")
	want := `{"seed": 9007199254740993, "washout": 7, "scaling": "minmax", "inputs": [{"name": "u", "width": 3}], "nodes": [
		{"name": "h1", "kind": "esn", "in": ["u"], "units": 2, "leak": [0.1, 0.7], "spectral_radius": "off", "activation": "relu"},
		{"name": "h2", "kind": "esn", "in": ["h1", "u"], "units": 20, "activation": "relu",
		 "topology": {"kind": "erdos_renyi", "p": 0.4}, "driver_init": {"kind": "random", "scaling": 0.25}},
		{"name": "h2.y", "kind": "ridge", "solver": "lu", "in": ["h2"], "width": 3}], "outputs": ["h2.y"], "feedback": [{"from": "h2.y", "to": "u"}]}`
	got, err := json.Marshal(run(t, s, unscored).Graph)
	modeltest.Check(t, err)
	if expected, _ := json.Marshal(decode(t, want)); string(got) != string(expected) {
		t.Errorf("the graph is\n%s, want\n%s", got, expected)
	}
}

func TestTheDefaultSpace(t *testing.T) {
	var got []string
	for _, r := range run(t, newStudy(t, strings.Replace(deep, "500", "5", 1)), unscored).Space {
		got = append(got, r.Path)
	}
	want := []string{"h1.feedback_init.scaling", "h2.spectral_radius", "h2.leak", "h2.feedback_init.scaling", "h2.driver_init.scaling", "h2.y.alpha"}
	if !slices.Equal(got, want) {
		t.Errorf("it has %q, want %q", got, want)
	}
}

func TestMistakesComeBeforeAnyTrial(t *testing.T) {
	never := tune.On(runner(func(_ context.Context, _ *tune.Evaluator, trial tune.Trial) (tune.Trial, error) {
		t.Error("a trial ran")
		return trial, nil
	}))
	for text, want := range map[string][]string{
		"h.leek=0:1":            {`range "h.leek"`, `unknown key "leek"`},
		"g.leak=0:1":            {"no setting", `"h" "y"`},
		"leak=0:1":              {"no setting"},
		"h=0:1":                 {"no setting"},
		"*.leak=0:1":            {`node "y"`, `unknown key "leak"`},
		"h.leak.x=0:1":          {"no setting"},
		"h.in.3=u":              {"no setting"},
		"feedback.0.delay=1,2":  {"no setting"},
		"h.topology.p=0:1":      {`unknown key "p"`},
		"h.leak=1:2":            {`range "h.leak"`, "(0, 1]"},
		"y.alpha=-2:-1":         {"alpha must be"},
		"h.units=10:50":         {"whole number", ":int"},
		"h.activation=tanh,tan": {"h.activation=tan is never valid"},
		"washout=300:400:int":   {"too few rows"},
		"y.width=1,3":           {"y.width=1 is never valid"},
		"h.bias_scale=2:3":      {"twice"},
	} {
		if testing.Short() && !strings.HasPrefix(text, "h.l") {
			continue
		}
		_, err := newStudy(t, plain, "h.bias_scale=0:1", text).Run(t.Context(), never)
		wantError(t, err, want...)
	}

	swap := func(from, to string) func(*tune.Study) {
		return func(s *tune.Study) { s.Graph = []byte(strings.Replace(plain, from, to, 1)) }
	}
	for want, change := range map[string]func(*tune.Study){
		"horizon must be":     func(s *tune.Study) { s.Horizon = 0 },
		"lower horizon":       func(s *tune.Study) { s.Horizon = 60 },
		"holdout must be":     func(s *tune.Study) { s.Holdout = math.NaN() },
		"too few rows":        func(s *tune.Study) { s.Holdout = 0.95 },
		"population must be":  func(s *tune.Study) { s.Population = 3 },
		"trials must be":      func(s *tune.Study) { s.Trials = math.MaxInt },
		"unknown method":      func(s *tune.Study) { s.Method = 9 },
		"has none":            func(s *tune.Study) { s.Loss = tune.Loss{Kind: tune.Standard, Threshold: new(1.0)} },
		"threshold must be":   func(s *tune.Study) { s.Loss.Threshold = new(0.0) },
		"has +Inf":            func(s *tune.Study) { s.Data["u"][239][0] = node.Measure(math.Inf(1)) },
		"is missing; raise":   func(s *tune.Study) { blank(s, 180, 240) },
		"before the holdout":  func(s *tune.Study) { blank(s, 0, 180) },
		"has 2 values":        func(s *tune.Study) { s.Data["u"][3] = []node.Measure{1, 2} },
		"no input of that":    func(s *tune.Study) { s.Data["d"] = s.Data["u"] },
		"given no data":       func(s *tune.Study) { s.Data = nil },
		"choices and bounds":  func(s *tune.Study) { s.Space = []tune.Range{{Path: "h.leak", High: 1, Choices: []json.RawMessage{}}} },
		"the graph: line 1":   swap("{", "["),
		"with a readout":      swap(`"kind": "auto", "in": ["h"], "width": 3`, `"kind": "esn", "in": ["h"], "units": 3`),
		"searched by default": swap(plain, `{"inputs": [{"name": "u", "width": 3}], "nodes": [{"name": "y", "kind": "pinv", "in": ["u"], "width": 3}], "outputs": ["y"]}`),
		"would read the truth": func(s *tune.Study) {
			s.Graph = []byte(strings.NewReplacer(`3}], "nodes"`, `3}, {"name": "v", "width": 3}], "feedback": [{"from": "y", "to": "v"}], "nodes"`,
				`["u"]`, `["u", "v"]`).Replace(plain))
		},
	} {
		s := newStudy(t, plain)
		change(s)
		_, err := s.Run(t.Context(), never)
		wantError(t, err, want)
	}
}
