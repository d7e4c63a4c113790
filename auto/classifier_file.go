package auto

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/atomicfile"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/series"
)

// Names in a classifier's file.
const (
	classifierKey   = "classifier"
	encoderPrefix   = "encoder/"
	scalingTensor   = "scaling"          // channels × (mean, deviation)
	logitsTensor    = "logits.weights"   // features × classes
	interceptTensor = "logits.intercept" // classes
	cutsSuffix      = ":thresholds"      // after a pool's source; cuts × units
)

// classifierAbout is what a classifier's file holds as JSON.
type classifierAbout struct {
	Report ClassifierReport `json:"report"`
	Pools  []*pool          `json:"pools"`
}

// Save writes the classifier's file. If it fails, whatever was at path is untouched.
func (c *Classifier) Save(path string) error { return atomicfile.Write(path, c.Encode) }

// Encode writes the classifier as one safetensors file.
func (c *Classifier) Encode(w io.Writer) error {
	if c.encoder == nil {
		return errNoClassifier
	}
	file, e := container.New(), c.encoder
	file.Mark(container.Classifier)
	text, err := json.Marshal(classifierAbout{c.report, e.pools})
	file.Fail(err)
	file.Meta[classifierKey] = string(text)
	file.Nest(encoderPrefix, e.model.Encode)
	var scaling []float64
	for _, m := range e.scaler {
		scaling = append(scaling, m.Centre, m.Unit)
	}
	container.Put(file, scalingTensor, scaling, len(e.scaler), 2)
	for _, p := range e.pools {
		if p.Cuts > 0 {
			container.Put(file, p.Source+cutsSuffix, p.cuts, p.Cuts, p.units)
		}
	}
	container.Put(file, logitsTensor, c.logits.Weights.RawMatrix().Data, e.width(), len(c.report.Classes))
	container.Put(file, interceptTensor, c.logits.Intercept, len(c.report.Classes))
	return file.Write(w)
}

// LoadClassifier reads a classifier's file. The options are those of its model.
func LoadClassifier(r io.Reader, opts ...compile.Option) (*Classifier, error) {
	file, err := container.ReadAs(r, container.Classifier)
	if err != nil {
		return nil, err
	}
	var a classifierAbout
	if err := strictjson.Unmarshal([]byte(file.Meta[classifierKey]), &a); err != nil {
		return nil, fmt.Errorf("the classifier's metadata: %w", err)
	}
	c := &Classifier{report: a.Report, encoder: &encoder{pools: a.Pools}}
	if c.encoder.model, err = compile.Decode(file.Unnest(encoderPrefix), echodag.Kinds(), modelOptions(opts)...); err != nil {
		return nil, fmt.Errorf("the classifier's model: %w", err)
	}
	if err := c.take(file); err != nil {
		return nil, fmt.Errorf("the classifier's file is inconsistent: %w", err)
	}
	return c, nil
}

// take reads the tensors, and checks the metadata against them.
func (c *Classifier) take(file *container.File) error {
	r, e, g := c.report, c.encoder, c.encoder.model.Graph()
	if r.Channels < 1 || g.Width(sequenceName) != 2*r.Channels || r.Columns != nil && len(r.Columns) != r.Channels ||
		len(r.Classes) < 2 || len(r.Counts) != len(r.Classes) || len(e.pools) == 0 {
		return errors.New("its columns or its classes are not those of a fit")
	}
	take := func(name string, shape ...int) []float64 {
		values := container.Take[float64](file, name, shape...)
		if slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v - v) }) {
			file.Fail(fmt.Errorf("tensor %q is not finite", name))
		}
		return values
	}
	for m := range slices.Chunk(take(scalingTensor, r.Channels, 2), 2) {
		e.scaler = append(e.scaler, series.Measure{Centre: m[0], Unit: m[1]})
	}
	for i, p := range e.pools {
		if p == nil || !slices.Contains(g.Outputs(), p.Source) || min(p.Parts, p.Cuts, p.Skip) < 0 || p.Parts > mostParts ||
			p.Lags != nil && (g.Width(p.Source) != r.Channels || slices.ContainsFunc(p.Lags, func(lag int) bool { return lag < 0 })) {
			return fmt.Errorf("pool %d does not suit the model", i)
		}
		if p.units = g.Width(p.Source); p.Cuts > 0 {
			p.cuts = take(p.Source+cutsSuffix, p.Cuts, p.units)
		}
	}
	weights, intercept := take(logitsTensor, e.width(), len(r.Classes)), take(interceptTensor, len(r.Classes))
	if left := file.Names(); len(left) > 0 || len(weights) == 0 {
		file.Fail(fmt.Errorf("it has no features, or tensors to spare: %q", left))
	}
	if file.Err() == nil {
		c.logits = &readout.Solution{Weights: mat.NewDense(e.width(), len(r.Classes), weights), Intercept: intercept}
	}
	return file.Err()
}
