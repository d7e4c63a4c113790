package tune

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// An Evaluator is a study that has been checked, ready to score trials. Any
// number of goroutines may use it at once.
type Evaluator struct {
	study Study // with its space spelled out
	kinds []node.Kind
	held  *holdout
	id    string

	searched  []Range    // all but α
	alphaPath string     // of the range that sets the α of every readout
	alphas    []Settings // what each trial tries; one that is empty if α is not searched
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
		if !e.setsEveryAlpha(r.Path, g) || e.alphaPath != "" {
			e.searched = append(e.searched, r)
			continue
		}
		e.alphaPath, e.alphas = r.Path, nil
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
