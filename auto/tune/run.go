package tune

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// An Option says how a study is run. None changes its result.
type Option func(*options)

type options struct {
	runner   Runner
	journal  string
	progress func(Status)
	own      []node.Kind
}

// On sets where the trials run. The default is [Local] with a worker for each core.
func On(r Runner) Option { return func(o *options) { o.runner = r } }

// Journal keeps each finished trial in a file, and takes from it those that an
// earlier run finished. The budget may differ; a journal of any other study is refused.
func Journal(path string) Option { return func(o *options) { o.journal = path } }

// Progress has report called after each trial, one call at a time.
func Progress(report func(Status)) Option { return func(o *options) { o.progress = report } }

// Kinds adds kinds of your own that the graph has.
func Kinds(own ...node.Kind) Option { return func(o *options) { o.own = own } }

// A Status says how far a study has come.
type Status struct {
	Done, Total int
	Last, Best  Trial // the one that has just finished, and the best so far
}

// Run checks the study, and then runs its trials. A trial that fails or diverges
// only scores badly, but it is an error if all do.
func (s *Study) Run(ctx context.Context, opts ...Option) (_ *Result, err error) {
	r := &run{options: options{runner: Local(runtime.GOMAXPROCS(0))}, first: map[string]int{}}
	if safely.Apply(&r.options, opts); r.runner == nil {
		return nil, errors.New("the runner is nil")
	}
	if r.Evaluator, err = NewEvaluator(s, r.own...); err != nil {
		return nil, err
	}
	if r.log, r.earlier, err = openJournal(r.journal, r.id); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.log.close()) }()

	if r.status.Total = s.Trials; len(r.searched) == 0 {
		r.status.Total = 1 // it tries every α
	}
	search := newSearch(s, len(r.searched))
	for scored := []Trial(nil); len(r.trials) < r.status.Total; {
		from := len(r.trials)
		places, err := search.next(scored)
		if err == nil {
			err = r.generation(ctx, places[:min(len(places), r.status.Total-from)])
		}
		if err != nil {
			return nil, err
		}
		scored = r.trials[from:]
	}
	return r.result()
}

// A run is a study under way.
type run struct {
	options
	*Evaluator
	log     *journal
	earlier map[int]Trial // from the journal

	trials []Trial
	first  map[string]int // the number of the first trial with some settings
	status Status
}

// generation adds a scored trial for each place. It runs those that neither the
// journal nor a twin, an earlier trial with the same settings, can answer.
func (r *run) generation(ctx context.Context, places [][]float64) error {
	var fresh []Trial
	var twins [][2]int
	waiting := map[int]bool{}
	for _, place := range places {
		t := Trial{Number: len(r.trials), Settings: settingsAt(r.searched, place, Range.at)}
		r.trials = append(r.trials, t)
		key := t.Settings.String()
		if first, seen := r.first[key]; seen {
			twins = append(twins, [2]int{first, t.Number})
			continue
		}
		r.first[key] = t.Number
		// On another processor, rounding may lead a search elsewhere.
		if old, ok := r.earlier[t.Number]; ok && old.Settings.with(t.Settings).String() == old.Settings.String() {
			r.count(old)
			continue
		}
		fresh, waiting[t.Number] = append(fresh, t), true
	}
	err := r.runner.Run(ctx, r.Evaluator, fresh, func(t Trial) error {
		if !waiting[t.Number] {
			return fmt.Errorf("the runner returned trial %d, which was not waiting", t.Number)
		}
		delete(waiting, t.Number)
		if err := r.log.add(t); err != nil {
			return err
		}
		r.count(t)
		return nil
	})
	if err == nil && len(waiting) > 0 {
		err = fmt.Errorf("the runner lost %d trials", len(waiting))
	}
	if err != nil {
		return err
	}
	for _, pair := range twins {
		t := r.trials[pair[0]]
		t.Number = pair[1]
		r.count(t)
	}
	return ctx.Err()
}

func (r *run) count(t Trial) {
	if r.status.Done == 0 || compareTrials(t, r.status.Best) < 0 {
		r.status.Best = t
	}
	r.trials[t.Number], r.status.Last = t, t
	if r.status.Done++; r.progress != nil {
		r.progress(r.status)
	}
}

func (r *run) result() (*Result, error) {
	best := r.status.Best
	if best.Failure != "" {
		return nil, fmt.Errorf("every trial failed; the first, with %v: %s", best.Settings, best.Failure)
	}
	g, err := r.graph(best.Settings)
	if err != nil {
		return nil, err
	}
	return &Result{Graph: g, Best: best, Trials: r.trials, Space: slices.Clone(r.study.Space), Warnings: r.study.Loss.warnings(best.Score)}, nil
}
