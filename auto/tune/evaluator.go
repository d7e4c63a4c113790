package tune

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/node"
)

// An Evaluator is a study that has been checked, ready to score trials. Any
// number of goroutines may use it at once.
type Evaluator struct {
	study Study // with its space spelled out
	kinds []node.Kind
	held  *holdout
	id    string

	searched []Range    // all but α
	alphas   []Settings // what each trial tries; one that is empty if α is not searched
}

// NewEvaluator checks a study, whose graph has the built-in kinds or your own.
// The study must not change while the result is in use.
func NewEvaluator(s *Study, own ...node.Kind) (*Evaluator, error) {
	if s == nil {
		return nil, errors.New("the study is nil")
	}
	e := &Evaluator{study: *s, kinds: append(echodag.Kinds(), own...), alphas: []Settings{nil}}
	if err := s.check(); err != nil {
		return nil, err
	}
	g, err := graph.Decode(bytes.NewReader(s.Graph), e.kinds)
	if err != nil {
		return nil, fmt.Errorf("the graph: %w", err)
	}
	if e.study.Graph, err = g.MarshalJSON(); err != nil {
		return nil, err
	}
	if e.held, err = newHoldout(s, g); err != nil {
		return nil, err
	}
	err = checkLoop(g)
	if !slices.ContainsFunc(s.Space, func(r Range) bool { return r.Path == "washout" }) {
		err = cmp.Or(err, e.held.checkWashout(g))
	}
	if err != nil {
		return nil, err
	}
	if e.spellOut(g); len(s.Space) == 0 {
		e.study.Space = e.defaultSpace(g)
	}
	if err := e.checkSpace(); err != nil {
		return nil, err
	}
	for _, r := range e.study.Space {
		if r.Path != g.Readouts()[0]+".alpha" {
			e.searched = append(e.searched, r)
			continue
		}
		e.alphas = nil
		for _, alpha := range r.grid() {
			e.alphas = append(e.alphas, Settings{r.Path: alpha})
		}
	}
	unbounded, hash := e.study, sha256.New()
	unbounded.Trials = 0
	if err := json.NewEncoder(hash).Encode(unbounded); err != nil {
		return nil, err
	}
	e.id = hex.EncodeToString(hash.Sum(nil))
	return e, nil
}

// ID is a hash of all of the study but its budget.
func (e *Evaluator) ID() string { return e.id }

// MarshalJSON returns the study, for another process to evaluate.
func (e *Evaluator) MarshalJSON() ([]byte, error) { return json.Marshal(e.study) }

// decode returns the study's graph under some settings.
func (e *Evaluator) decode(s Settings) (*graph.Graph, error) {
	file, err := s.apply(e.study.Graph)
	if err != nil {
		return nil, err
	}
	return graph.Decode(bytes.NewReader(file), e.kinds)
}

// graph is decode for a graph that a trial can fit and forecast with.
func (e *Evaluator) graph(s Settings) (*graph.Graph, error) {
	g, err := e.decode(s)
	if err != nil {
		return nil, err
	}
	return g, cmp.Or(checkLoop(g), e.held.checkWashout(g))
}

// Score runs a trial on so many threads, which change no bit of the result. It
// returns the trial with its score and its best α, or with the reason why it
// failed. The only error is that of the context.
func (e *Evaluator) Score(ctx context.Context, t Trial, threads int) (Trial, error) {
	r := &scoring{
		Evaluator: e, settings: t.Settings,
		options: []compile.Option{compile.Device(cpu.New(cpu.Threads(threads))), compile.Precision(e.study.Precision)},
		sums:    make([]float64, len(e.alphas)), failures: make([]error, len(e.alphas)),
	}
	err := safely.Do(func() error { return r.run(ctx) })
	if ctx.Err() != nil {
		return t, ctx.Err()
	}
	best := floats.MinIdx(r.sums)
	if err == nil && r.failures[best] != nil {
		err = r.failures[len(r.failures)-1] // of the greatest α in a range, which is the most stable
	}
	if err != nil {
		t.Score, t.Failure = math.Inf(1), err.Error()
		return t, nil
	}
	t.Settings, t.Score, t.Failure = t.Settings.with(e.alphas[best]), r.sums[best], ""
	return t, nil
}

// A scoring is one trial under way.
type scoring struct {
	*Evaluator
	settings Settings
	options  []compile.Option

	// By α. One that has failed has an infinite sum, and is not tried again.
	sums     []float64
	failures []error
}

// run leaves the mean loss over the seeds in the sums.
func (r *scoring) run(ctx context.Context) error {
	g, err := r.graph(r.settings)
	if err != nil {
		return err
	}
	seeds := r.study.Seeds
	if !slices.ContainsFunc(g.Nodes(), isRandom) {
		seeds = 1
	}
	for k := 0; k < seeds && slices.Contains(r.failures, nil); k++ {
		seeded := r.settings.with(Settings{"seed": strconv.AppendInt(nil, int64(g.Seed())+int64(k), 10)})
		fit, err := r.fitter(ctx, seeded)
		if err != nil {
			return err
		}
		for i, alpha := range r.alphas {
			if r.failures[i] != nil {
				continue
			}
			loss, err := r.loss(ctx, fit, alpha)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if r.sums[i] += loss / float64(seeds); err != nil {
				r.sums[i], r.failures[i] = math.Inf(1), err
			}
		}
	}
	return nil
}

// isRandom reports whether a node may depend on the seed.
func isRandom(n graph.Node) bool {
	return len(n.Step.Noises) > 0 || slices.ContainsFunc(n.Step.Params, func(p node.Param) bool { return p.Name != "" && p.Init != nil })
}

func (r *scoring) loss(ctx context.Context, fit fitter, alpha Settings) (float64, error) {
	model, states, err := fit(alpha)
	if err != nil {
		return 0, err
	}
	forecasts, err := r.held.forecast(ctx, model, states)
	if err != nil {
		return 0, err
	}
	loss := r.study.Loss.of(forecasts, r.held.truths)
	if !finite(loss) {
		return 0, errors.New("the loss overflows")
	}
	return loss, nil
}
