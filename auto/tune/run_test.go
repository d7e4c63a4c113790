package tune_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/internal/modeltest"
)

// A runner gives each trial to a function, the last first.
type runner func(ctx context.Context, e *tune.Evaluator, t tune.Trial) (tune.Trial, error)

func (r runner) Run(ctx context.Context, e *tune.Evaluator, trials []tune.Trial, done func(tune.Trial) error) error {
	for i := range trials {
		t, err := r(ctx, e, trials[len(trials)-1-i])
		if err == nil {
			err = done(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// formula scores a trial by its settings alone.
func formula(f func(settings map[string]float64) float64) tune.Option {
	return tune.On(runner(func(_ context.Context, _ *tune.Evaluator, t tune.Trial) (tune.Trial, error) {
		var values map[string]float64
		text, _ := json.Marshal(t.Settings)
		err := json.Unmarshal(text, &values)
		t.Score = f(values)
		return t, err
	}))
}

// Its loss has ties, and some of its trials fail.
func TestAnyWorkersGiveTheSameTrials(t *testing.T) {
	for _, method := range []tune.Method{tune.CMAES, tune.Random} {
		s := newStudy(t, plain, "h.leak=0.1:1.6", "h.units=10:30:int", "h.activation=tanh,relu", "y.alpha=1e-6,1e-2")
		s.Method, s.Loss.Kind = method, tune.ForecastHorizon
		want := run(t, s, tune.On(tune.Local(1)))
		if !strings.Contains(table(t, want), ",Inf,") {
			t.Errorf("no trial failed:\n%s", table(t, want))
		}
		// Another process has nothing but the JSON.
		far := runner(func(ctx context.Context, e *tune.Evaluator, trial tune.Trial) (tune.Trial, error) {
			var copied tune.Study
			text, err := json.Marshal(e)
			modeltest.Check(t, errors.Join(err, json.Unmarshal(text, &copied)))
			other, err := tune.NewEvaluator(&copied)
			modeltest.Check(t, err)
			return other.Score(ctx, trial, 2)
		})
		for _, where := range []tune.Runner{tune.Local(3), far} {
			if got := run(t, s, tune.On(where)); table(t, got) != table(t, want) || got.Best.Number != want.Best.Number {
				t.Errorf("%v gives\n%s, want\n%s", method, table(t, got), table(t, want))
			}
		}
	}
}

func TestATieGoesToTheEarlierTrial(t *testing.T) {
	if best := run(t, newStudy(t, plain), formula(func(map[string]float64) float64 { return 1 })).Best; best.Number != 0 {
		t.Errorf("the winner is %v", best)
	}
}

func TestCMAESFindsAMinimumThatRandomSearchMisses(t *testing.T) {
	bowl := formula(func(v map[string]float64) float64 {
		a, b, c := v["h.leak"]-0.8, v["h.spectral_radius"]-0.3, v["h.bias_scale"]-0.6
		return a*a + 10*b*b + (c-a)*(c-a)
	})
	s := newStudy(t, plain, "h.leak=0.01:1", "h.spectral_radius=0:1", "h.bias_scale=0:1")
	s.Trials, s.Population = 360, 12
	evolved := run(t, s, bowl).Best.Score
	s.Method = tune.Random
	if drawn := run(t, s, bowl).Best.Score; evolved > 1e-5 || drawn < 1e-3 || drawn > 0.1 {
		t.Errorf("CMA-ES reaches %v, and random search %v", evolved, drawn)
	}
}

func TestCMAESStartsAgainAfterConverging(t *testing.T) {
	s := newStudy(t, plain, "h.leak=0.01:1")
	s.Trials = 2000
	r := run(t, s, formula(func(v map[string]float64) float64 { return v["h.leak"] }))
	far := 0
	for _, trial := range r.Trials[1000:] {
		if trial.Score > 0.1 {
			far++
		}
	}
	if r.Best.Score != 0.01 || far == 0 {
		t.Errorf("the best is %v, and %d later trials are far from it", r.Best.Score, far)
	}
}

func TestAStudyResumes(t *testing.T) {
	s, path := newStudy(t, plain, "h.leak=0.1:1.3", "y.alpha=1e-6,1e-2"), filepath.Join(t.TempDir(), "journal")
	want := table(t, run(t, s))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.Run(ctx, tune.Journal(path), tune.On(tune.Local(1)), tune.Progress(func(status tune.Status) {
		if status.Done == 6 {
			cancel()
		}
	}))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the error is %v", err)
	}
	ran, last := 0, tune.Status{}
	got := run(t, s, tune.Journal(path), tune.Progress(func(status tune.Status) { last = status }),
		tune.On(runner(func(ctx context.Context, e *tune.Evaluator, trial tune.Trial) (tune.Trial, error) {
			ran++
			return e.Score(ctx, trial, 1)
		})))
	if ran != 4 || table(t, got) != want || last.Done != 10 || last.Total != 10 || last.Best.Number != got.Best.Number {
		t.Errorf("%d trials ran, to end at %+v with\n%s, want 4 and\n%s", ran, last, table(t, got), want)
	}
}

func TestAJournalSurvivesAKillAnywhere(t *testing.T) {
	s, path := newStudy(t, plain, "h.leak=0.1:1"), filepath.Join(t.TempDir(), "journal")
	ran := 0
	counted := formula(func(v map[string]float64) float64 { ran++; return v["h.leak"] })
	s.Trials = 6
	want := table(t, run(t, s, counted, tune.Journal(path)))
	whole, err := os.ReadFile(path)
	modeltest.Check(t, err)
	header := bytes.IndexByte(whole, '\n')
	for _, size := range []int{0, 5, header, header + 1, header + 9, len(whole) / 2, len(whole) - 1, len(whole)} {
		modeltest.Check(t, os.WriteFile(path, whole[:size], 0o600))
		ran = 0
		got := table(t, run(t, s, counted, tune.Journal(path)))
		after, err := os.ReadFile(path)
		modeltest.Check(t, err)
		if kept := max(0, bytes.Count(whole[:size], []byte("\n"))-1); got != want || ran != 6-kept || !bytes.Equal(after, whole) {
			t.Errorf("after %d bytes, %d trials ran and left\n%s", size, ran, after)
		}
	}

	ran, s.Trials = 0, 9
	if more := table(t, run(t, s, counted, tune.Journal(path))); ran != 3 || !strings.HasPrefix(more, want) {
		t.Errorf("a budget of three more ran %d trials", ran)
	}
}

func TestAnotherFileIsRefusedAndKept(t *testing.T) {
	s, path := newStudy(t, plain, "h.leak=0.1:1"), filepath.Join(t.TempDir(), "journal")
	flat := formula(func(map[string]float64) float64 { return 1 })
	run(t, s, flat, tune.Journal(path))
	own, err := os.ReadFile(path)
	modeltest.Check(t, err)
	for _, c := range []struct {
		content string
		change  func(*tune.Study)
		want    string
	}{
		{string(own), func(s *tune.Study) { s.Data["u"][7][1]++ }, "another study"},
		{string(own), func(s *tune.Study) { s.Seeds++ }, "another study"},
		{string(own), func(s *tune.Study) { s.Space[0].High = 0.9 }, "another study"},
		{string(own) + "{\n", func(*tune.Study) {}, "line 12 is damaged"},
		{"x,y", func(*tune.Study) {}, "not a journal"},
	} {
		modeltest.Check(t, os.WriteFile(path, []byte(c.content), 0o600))
		s := newStudy(t, plain, "h.leak=0.1:1")
		c.change(s)
		_, err := s.Run(t.Context(), flat, tune.Journal(path))
		wantError(t, err, c.want)
		if after, _ := os.ReadFile(path); string(after) != c.content {
			t.Errorf("the file became %q", after)
		}
	}
}

func TestMemoryDoesNotGrowWithTheTrials(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 40 trials")
	}
	s := newStudy(t, plain, "h.leak=0.1:1", "y.alpha=1e-6,1e-2")
	s.Trials = 40
	var heap []int64
	run(t, s, tune.On(tune.Local(1)), tune.Progress(func(status tune.Status) {
		if status.Done == 8 || status.Done == 40 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // pools empty over two collections
			runtime.ReadMemStats(&stats)
			heap = append(heap, int64(stats.HeapAlloc))
		}
	}))
	if each := (heap[1] - heap[0]) / 32; each > 10_000 {
		t.Errorf("each trial leaves %d bytes behind", each)
	}
}

// A repeater hands each trial back so many times.
type repeater int

func (n repeater) Run(_ context.Context, _ *tune.Evaluator, trials []tune.Trial, done func(tune.Trial) error) (err error) {
	for i := 0; i < int(n)*len(trials) && err == nil; i++ {
		err = done(trials[i%len(trials)])
	}
	return err
}

func TestABrokenRunnerIsAnError(t *testing.T) {
	for where, want := range map[tune.Runner]string{repeater(0): "lost 4", repeater(2): "not waiting", tune.Local(0): "workers", nil: "nil"} {
		_, err := newStudy(t, plain).Run(t.Context(), tune.On(where))
		wantError(t, err, want)
	}
}

func TestTheTableKeepsTextAsText(t *testing.T) {
	r := &tune.Result{Space: ranges(t, "-h.a=1,2", "h.b=1,2"), Trials: []tune.Trial{
		{Number: 0, Score: -1.5, Settings: tune.Settings{"h.b": []byte("-2")}},
		{Number: 1, Settings: tune.Settings{"h.b": []byte(`"@sum"`)}, Failure: "+1, then"},
	}}
	if got, want := table(t, r), "trial,score,'-h.a,h.b,failure\n0,-1.5,,-2,\n1,0,,'@sum,\"'+1, then\"\n"; got != want {
		t.Errorf("the table is %q, want %q", got, want)
	}
}
