package lower

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/internal/lists"
	"github.com/echodag/echodag/internal/safely"
)

// A Machine is a Gorgonia graph with its TapeMachine and its buffers. It
// serves one goroutine at a time, and must be freed.
type Machine struct {
	config Config
	plan   *plan
	graph  *gorgonia.ExprGraph
	vm     gorgonia.VM
	lastID int

	leaves  map[string]*gorgonia.Node // data, parameters and states, by label
	feeds   []feed
	carries []carry
	outputs []ref
	sums    *sums // set when differentiating

	rowValues int       // stored for each step of each sequence
	drawn     []float64 // scratch for noise
	owned     map[interface{ Free() }]bool

	// The run in progress.
	ctx          context.Context
	steps, batch int
	failure      error
}

// A feed is a leaf that takes data from the host.
type feed struct {
	name  string
	width int
	leaf  *bundle
}

// A carry is a leaf that takes a state, and the place where a scan leaves the next.
type carry struct {
	Slot
	leaf *bundle
	next ref
}

// A Call is the data of one run.
type Call struct {
	Steps, Batch int

	// Start is the time of the first step, and Sequence the number of the
	// first sequence. Only noise depends on them.
	Start, Sequence int

	// Data has the given values, each laid out as [Steps][Batch][width].
	Data map[string][]float64

	// State is where the run starts. It is advanced if the run succeeds.
	State State
}

// New lowers a graph.
func New(c Config) (*Machine, error) {
	return build(c, func(m *Machine) error {
		_, err := m.forward(Names{})
		return err
	})
}

// building serialises the use of Gorgonia's package-level nodes and pools.
var building sync.Mutex

// build makes a machine whose nodes come from addNodes.
func build(c Config, addNodes func(*Machine) error) (*Machine, error) {
	if err := c.Graph.Err(); err != nil {
		return nil, err
	}
	p, err := splice(&c)
	if err != nil {
		return nil, err
	}
	building.Lock()
	defer building.Unlock()
	// Gorgonia merges nodes whose 32-bit hashes agree. Other ids give other hashes.
	for firstID := 0; ; {
		m := &Machine{
			config: c, plan: p, graph: gorgonia.NewGraph(), lastID: firstID,
			leaves: map[string]*gorgonia.Node{}, owned: map[interface{ Free() }]bool{},
		}
		err := safely.Do(func() error {
			if err := addNodes(m); err != nil {
				return err
			}
			if hashesDiffer(m.graph) {
				m.vm = gorgonia.NewTapeMachine(m.graph)
				// Its finalizer does nothing for us. Our ops point back at m,
				// and a cycle with a finalizer is never collected.
				runtime.SetFinalizer(m.vm, nil)
			}
			return nil
		})
		if m.vm != nil {
			return m, nil
		}
		m.Free()
		if err != nil {
			return nil, err
		}
		firstID = m.lastID
	}
}

func hashesDiffer(g *gorgonia.ExprGraph) bool {
	seen := map[uint32]bool{}
	for _, n := range g.AllNodes() {
		seen[n.Hashcode()] = true
	}
	return len(seen) == len(g.AllNodes())
}

func (m *Machine) newBundle(buffers int) *bundle {
	b := &bundle{dtype: tensor.Float64, buffers: make([]backend.Buffer, buffers)}
	if m.config.Precision == backend.Float32 {
		b.dtype = tensor.Float32
	}
	return b
}

// leaf returns the input node with the given label. If it is new, fill sets up its value.
func (m *Machine) leaf(label string, fill func(*bundle) error) (ref, error) {
	if n, ok := m.leaves[label]; ok {
		return ref{node: n}, nil
	}
	m.lastID++
	b := m.newBundle(1)
	n := gorgonia.NewVector(m.graph, b.dtype, gorgonia.WithShape(1), gorgonia.WithName(fmt.Sprintf("%s #%d", label, m.lastID)))
	m.leaves[label] = n
	return ref{node: n}, errors.Join(fill(b), gorgonia.Let(n, b))
}

// apply adds a node for o, whose children are the nodes of reads.
func (m *Machine) apply(o *op, reads ...ref) (*gorgonia.Node, error) {
	m.lastID++
	o.machine, o.id = m, m.lastID
	for _, r := range reads {
		lists.Intern((*[]*gorgonia.Node)(&o.children), r.node)
	}
	o.varies = make([]bool, len(o.children))
	return gorgonia.ApplyOp(o, slices.Clone(o.children)...)
}

func (m *Machine) compile(prog *backend.Program) (backend.Executable, error) {
	exe, err := m.config.Device.Compile(m.config.Precision, prog)
	if err == nil {
		m.owned[exe] = true
	}
	return exe, err
}

// reserve makes *b one of the machine's buffers, with room for n values.
func (m *Machine) reserve(b *backend.Buffer, n int) error {
	if *b != nil {
		if (*b).Len() >= n {
			return nil
		}
		(*b).Free()
		delete(m.owned, *b)
		*b = nil
	}
	fresh, err := m.config.Device.Alloc(m.config.Precision, max(n, 1))
	if err == nil {
		*b, m.owned[fresh] = fresh, true
	}
	return err
}

// Free releases what the machine holds on the device.
func (m *Machine) Free() {
	for resource := range m.owned {
		resource.Free()
	}
	clear(m.owned)
}

// Run computes Config.Outputs, each laid out as [Steps][Batch][width]. The
// buffers are the machine's, and hold until its next run.
func (m *Machine) Run(ctx context.Context, c Call) ([]backend.Buffer, error) {
	if c.State == nil {
		return nil, errors.New("a run needs a state")
	}
	if err := m.begin(ctx, c); err != nil {
		return nil, err
	}
	for _, s := range m.carries {
		if c.State[s.Key] == nil {
			zeros, err := m.config.Device.Alloc(m.config.Precision, s.Lag*c.Batch*s.Width)
			if err != nil {
				return nil, err
			}
			c.State[s.Key] = zeros
		}
		s.leaf.buffers[0] = c.State[s.Key]
	}
	if err := m.runTape(); err != nil {
		return nil, err
	}
	for _, s := range m.carries {
		before, after := c.State[s.Key], s.next.buffer()
		delete(m.owned, *after)
		c.State[s.Key], *after, m.owned[before] = *after, before, true
	}
	return results(m.outputs), nil
}

// begin gives the leaves the data of a call.
func (m *Machine) begin(ctx context.Context, c Call) error {
	if c.Steps < 1 || c.Batch < 1 {
		return fmt.Errorf("a run needs a step and a sequence; it has %d steps of %d sequences", c.Steps, c.Batch)
	}
	m.ctx, m.steps, m.batch, m.failure = ctx, c.Steps, c.Batch, nil
	for _, f := range m.feeds {
		data, n := c.Data[f.name], c.Steps*c.Batch*f.width
		if noise, ok := m.plan.noises[f.name]; ok {
			m.drawn = noise.draw(m.drawn, c, f.width)
			data = m.drawn
		}
		if len(data) != n {
			return fmt.Errorf("the data of %q has %d values, want %d", f.name, len(data), n)
		}
		if err := m.upload(&f.leaf.buffers[0], data, n); err != nil {
			return err
		}
	}
	return nil
}

// upload makes *b one of the machine's buffers, holding the n values of src,
// which is nil for zeros.
func (m *Machine) upload(b *backend.Buffer, src []float64, n int) error {
	if src == nil {
		src = make([]float64, n)
	}
	if len(src) != n {
		return fmt.Errorf("an array has %d values, want %d", len(src), n)
	}
	if err := m.reserve(b, n); err != nil {
		return err
	}
	return m.config.Device.Upload(*b, src)
}

func (m *Machine) runTape() error {
	m.vm.Reset() // without it, RunAll does nothing and says nothing
	err := m.vm.RunAll()
	return cmp.Or(m.failure, err)
}

// results returns what the last run left at the given places.
func results(refs []ref) []backend.Buffer {
	list := make([]backend.Buffer, len(refs))
	for i, r := range refs {
		list[i] = *r.buffer()
	}
	return list
}

// String lists the ops of the expression graph, one to a line.
func (m *Machine) String() string {
	names := map[*gorgonia.Node]string{}
	for label, n := range m.leaves {
		names[n] = label
	}
	var lines []string
	for _, n := range m.graph.AllNodes() {
		if o, ok := n.Op().(*op); ok {
			var args []string
			for _, child := range o.children {
				args = append(args, names[child])
			}
			names[n] = fmt.Sprintf("%%%d", len(lines))
			lines = append(lines, fmt.Sprintf("%s = %s(%s)\n", names[n], o.label, strings.Join(args, ", ")))
		} else if n.Op() != nil {
			names[n] = n.Op().String()
		}
	}
	return strings.Join(lines, "")
}
