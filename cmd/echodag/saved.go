package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/container"
)

// A saved is what a graph file or a model file holds. The second has one of a
// model, a forecaster and a classifier.
type saved struct {
	file       input
	graph      *graph.Graph // of a forecaster or a classifier, only a diagram
	model      *compile.Model
	forecaster *auto.Forecaster
	classifier *auto.Classifier
}

// refuse says what the file is, and why that will not do.
func (s saved) refuse(why string) error {
	what := "a graph file"
	switch {
	case s.model != nil:
		what = "a model file"
	case s.forecaster != nil:
		what = "an automatic forecaster"
	case s.classifier != nil:
		what = "a classifier"
	}
	return s.file.blame(fmt.Errorf("it is %s, and %s", what, why))
}

// isModel tells a model from a graph. A model starts with the size of its
// header in 64 bits, whose upper half is zero; no text has four zeros there.
func isModel(content []byte) bool {
	return len(content) >= 8 && [4]byte(content[4:]) == [4]byte{}
}

// readEither reads a graph file or a model file.
func (in input) readEither(con *console) (saved, error) {
	content, err := in.read(con)
	if err != nil {
		return saved{}, err
	}
	if isModel(content) {
		return in.decodeSaved(content, nil)
	}
	g, err := graph.Decode(bytes.NewReader(content), echodag.Kinds())
	if errors.As(err, new(*json.SyntaxError)) {
		err = fmt.Errorf("it is neither a model file nor a graph in valid JSON: %w", err)
	}
	return saved{file: in, graph: g}, in.blame(err)
}

func (in input) readGraph(con *console) (*graph.Graph, error) {
	s, err := in.readEither(con)
	if s.model != nil || s.forecaster != nil || s.classifier != nil {
		return nil, s.refuse("--graph takes a graph file")
	}
	return s.graph, err
}

// compileGraph returns the unfitted model of a graph file.
func (in input) compileGraph(con *console, opts []compile.Option) (*compile.Model, error) {
	g, err := in.readGraph(con)
	if err != nil {
		return nil, err
	}
	model, err := compile.Graph(g, opts...)
	return model, in.blame(err)
}

// readSaved reads a model file of any content.
func (in input) readSaved(con *console, opts []compile.Option) (saved, error) {
	content, err := in.read(con)
	if err != nil {
		return saved{}, err
	}
	if !isModel(content) {
		return saved{}, in.blame(errors.New("it is not a model file, such as fit writes; a graph file goes with --graph"))
	}
	return in.decodeSaved(content, opts)
}

// readModel reads a model file that must hold a single model.
func (in input) readModel(con *console, opts []compile.Option) (*compile.Model, error) {
	s, err := in.readSaved(con, opts)
	if err == nil && s.model == nil {
		err = s.refuse("this command needs the model of a single graph, such as fit --graph writes")
	}
	return s.model, err
}

func (in input) decodeSaved(content []byte, opts []compile.Option) (saved, error) {
	file, err := container.Read(bytes.NewReader(content))
	if err != nil {
		return saved{}, in.blame(err)
	}
	s, r := saved{file: in}, bytes.NewReader(content)
	switch file.Holds() {
	case container.Forecaster:
		if s.forecaster, err = auto.Load(r, quiet(opts)...); err == nil {
			s.graph = s.forecaster.Graph()
		}
	case container.Classifier:
		if s.classifier, err = auto.LoadClassifier(r, quiet(opts)...); err == nil {
			s.graph = s.classifier.Graph()
		}
	default:
		if s.model, err = compile.Decode(r, echodag.Kinds(), opts...); err == nil {
			s.graph = s.model.Graph()
		}
	}
	return s, in.blame(err)
}
