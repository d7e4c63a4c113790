package compile

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile/lower"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/internal/atomicfile"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// Suffixes of the tensors other than dense parameters. No parameter's name has
// a colon, so none collides with them.
const (
	valuesPart   = ":values"
	columnsPart  = ":columns"
	rowStartPart = ":row_start"
	scalingPart  = ":scaling"
	rangePart    = ":range"
	memoryPart   = ":memory:"
)

// about is what a model file holds beside the graph and the tensors.
type about struct {
	Precision backend.Precision      `json:"precision"`
	Fitted    bool                   `json:"fitted"`
	Columns   map[string][]string    `json:"columns,omitempty"`
	Reports   map[string]node.Report `json:"reports,omitempty"`
}

// Save writes the model file. If it fails, whatever was at path is untouched.
func (m *Model) Save(path string) error { return atomicfile.Write(path, m.Encode) }

// Encode writes the model as a safetensors file: the graph, all weights, the
// scaling, and where the training data ended. Of the options, it holds the
// precision.
func (m *Model) Encode(w io.Writer) error {
	if err := m.checkMade(); err != nil {
		return err
	}
	c := container.New()
	spec, err := m.graph.MarshalJSON()
	c.Fail(err)
	rest, err := json.Marshal(about{m.precision, m.Fitted(), m.columns, m.reports})
	c.Fail(err)
	c.Meta["graph"], c.Meta["model"] = string(spec), string(rest)

	for _, n := range m.graph.Nodes() {
		for _, p := range n.Step.Params {
			name := lower.ParamName(n.Name, p.Name)
			if stored, ok := m.params[name]; ok {
				putParam(c, name, p, stored.Matrix)
			}
		}
	}
	for name, s := range m.scalers {
		var values []float64
		for _, m := range s {
			values = append(values, m.Centre, m.Unit, m.Origin)
		}
		container.Put(c, name+scalingPart, values, len(s), 3)
	}
	for name, r := range m.ranges {
		container.Put(c, name+rangePart, slices.Concat(r.low, r.high), 2, len(r.low))
	}
	for owner, memory := range m.memory {
		for name, w := range memory {
			container.Put(c, owner+memoryPart+name, w.Values, w.Rows, w.Cols)
		}
	}
	m.putEnd(c)
	return c.Write(w)
}

func shapeOf(p node.Param) []int {
	if p.Cols == 0 {
		return []int{p.Rows}
	}
	return []int{p.Rows, p.Cols}
}

func putParam(c *container.File, name string, p node.Param, w *backend.Matrix) {
	if !w.Sparse() {
		container.Put(c, name, w.Values, shapeOf(p)...)
		return
	}
	container.Put(c, name+valuesPart, w.Values, len(w.Values))
	container.Put(c, name+columnsPart, w.Columns, len(w.Columns))
	container.Put(c, name+rowStartPart, w.RowStart, len(w.RowStart))
}

func takeParam(c *container.File, name string, p node.Param) *backend.Matrix {
	w := &backend.Matrix{Rows: p.Rows, Cols: max(p.Cols, 1)}
	if !c.Has(name + rowStartPart) {
		w.Values = container.Take[float64](c, name, shapeOf(p)...)
	} else if w.RowStart = container.Take[int32](c, name+rowStartPart, p.Rows+1); c.Err() == nil {
		links := int(w.RowStart[p.Rows])
		w.Values, w.Columns = container.Take[float64](c, name+valuesPart, links), container.Take[int32](c, name+columnsPart, links)
	}
	return w
}

// takeMatrices removes the matrices whose names start with a prefix, and returns
// them by the rest of their names. It is nil if there are none.
func takeMatrices(c *container.File, prefix string) (found map[string]*backend.Matrix) {
	for _, name := range c.Names() {
		shape := c.Shape(name)
		if rest, ok := strings.CutPrefix(name, prefix); ok && len(shape) == 2 && !strings.ContainsAny(rest, ".:") {
			w := &backend.Matrix{Rows: shape[0], Cols: shape[1]}
			w.Values = container.Take[float64](c, name, w.Rows, w.Cols)
			if err := w.Check(); err != nil {
				c.Fail(fmt.Errorf("tensor %q: %w", name, err))
			}
			if found == nil {
				found = map[string]*backend.Matrix{}
			}
			found[rest] = w
		}
	}
	return found
}

// Decode reads a model file whose nodes are of the given kinds. It draws no
// weights. The options overwrite the precision that the file holds.
func Decode(r io.Reader, kinds []node.Kind, opts ...Option) (*Model, error) {
	c, err := container.ReadAs(r, container.Model)
	if err != nil {
		return nil, err
	}
	g, err := graph.Decode(strings.NewReader(c.Meta["graph"]), kinds)
	if err != nil {
		return nil, fmt.Errorf("the model's graph: %w", err)
	}
	var a about
	if err := strictjson.Unmarshal([]byte(c.Meta["model"]), &a); err != nil {
		return nil, fmt.Errorf("the model's metadata: %w", err)
	}
	m := &Model{options: defaults(), graph: g, params: map[string]*lower.Param{}, reports: a.Reports}
	if err := m.apply(append([]Option{Precision(a.Precision)}, opts...)); err != nil {
		return nil, err
	}
	for _, n := range g.Nodes() {
		for _, p := range n.Step.Params {
			name := lower.ParamName(n.Name, p.Name)
			if p.Name != "" && !n.Shares() && (p.Init != nil || a.Fitted || c.Has(name) || c.Has(name+rowStartPart)) {
				if w := takeParam(c, name, p); c.Err() == nil {
					c.Fail(m.setParam(n.Name, p, w))
				}
			}
		}
	}
	if a.Fitted {
		m.takeFit(c)
	}
	m.takeEnd(c)
	if left := c.Names(); len(left) > 0 {
		c.Fail(fmt.Errorf("tensor %q belongs to no node", left[0]))
	}
	if c.Err() != nil {
		return nil, fmt.Errorf("the model file does not match its graph: %w", c.Err())
	}
	return m.WithColumns(a.Columns)
}

// takeFit reads what a fit adds to a model, beside parameters.
func (m *Model) takeFit(c *container.File) {
	m.scalers, m.ranges = map[string]series.Scaler{}, map[string]span{}
	values := m.inputNames()
	for _, n := range m.graph.Nodes() {
		values = append(values, n.Out...)
	}
	for _, name := range values {
		if c.Has(name + scalingPart) {
			for v := range slices.Chunk(container.Take[float64](c, name+scalingPart, m.graph.Width(name), 3), 3) {
				m.scalers[name] = append(m.scalers[name], series.Measure{Centre: v[0], Unit: v[1], Origin: v[2]})
			}
		}
		if c.Has(name + rangePart) {
			r := container.Take[float64](c, name+rangePart, 2, m.graph.Width(name))
			m.ranges[name] = span{r[:len(r)/2], r[len(r)/2:]}
		}
	}
	m.memory = map[string]map[string]*backend.Matrix{}
	for _, name := range m.graph.Readouts() {
		m.memory[name] = takeMatrices(c, name+memoryPart)
	}
}
