package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/echodag/echodag/internal/safely"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/series"
)

// format is the version of the graph file.
const format = 1

type file struct {
	Format   int               `json:"format"`
	Seed     node.Seed         `json:"seed"`
	Washout  int               `json:"washout"`
	Scaling  *series.Scaling   `json:"scaling,omitempty"`
	Inputs   []Input           `json:"inputs"`
	Nodes    []json.RawMessage `json:"nodes,omitempty"`
	Outputs  []string          `json:"outputs"`
	Feedback []fileEdge        `json:"feedback,omitempty"`
}

// nodeHead has the keys that every node has, beside "kind".
type nodeHead struct {
	Name string   `json:"name"`
	In   []string `json:"in,omitempty"`
}

// A sharer has all the keys of a node from [Graph.Share].
type sharer struct {
	Name  string   `json:"name"`
	Share string   `json:"share"`
	In    []string `json:"in,omitempty"`
}

// A fileEdge has a delay of 1 unless it says otherwise.
type fileEdge Edge

func (e *fileEdge) UnmarshalJSON(data []byte) error {
	e.Delay = 1
	if err := strictjson.Unmarshal(data, (*Edge)(e)); err != nil {
		return fmt.Errorf("feedback: %w", err)
	}
	return nil
}

// MarshalJSON returns the graph file.
func (g *Graph) MarshalJSON() ([]byte, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	f := file{Format: format, Seed: g.seed, Washout: g.washout, Scaling: g.scaling, Inputs: g.inputs, Outputs: g.outputs}
	for _, n := range g.nodes {
		object, err := encodeNode(n)
		if err != nil {
			return nil, fmt.Errorf("node %q: %w", n.Name, err)
		}
		f.Nodes = append(f.Nodes, object)
	}
	for _, e := range g.feedback {
		f.Feedback = append(f.Feedback, fileEdge(e))
	}
	return json.Marshal(f)
}

func encodeNode(n Node) ([]byte, error) {
	if n.Shares() {
		return json.Marshal(sharer{n.Name, n.Owner, n.In})
	}
	return strictjson.MarshalKind(nodeHead{n.Name, n.In}, n.Kind)
}

// Decode reads a graph file whose nodes are of the given kinds. The settings
// that those values hold are the defaults for keys that the file leaves out.
func Decode(r io.Reader, kinds []node.Kind) (*Graph, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if data, err = strictjson.Clean(data); err != nil {
		return nil, err
	}
	// The version comes first: a newer file may have keys unknown here.
	f := file{Format: format, Washout: defaults().washout}
	if err := strictjson.Unmarshal(data, &f); f.Format != format {
		return nil, fmt.Errorf("the graph file has format %d, and this version of echodag reads format %d", f.Format, format)
	} else if err != nil {
		return nil, err
	}

	g := &Graph{settings: settings{seed: f.Seed, washout: f.Washout, scaling: f.Scaling}}
	if err := g.check(); err != nil {
		return nil, err
	}
	for _, in := range f.Inputs {
		if err := g.input(in); err != nil {
			return nil, err
		}
	}
	nodes, err := decodeNodes(f.Nodes, kinds)
	if err != nil {
		return nil, err
	}
	if err := g.addAll(nodes); err != nil {
		return nil, err
	}
	if err := g.output(f.Outputs); err != nil {
		return nil, err
	}
	for _, e := range f.Feedback {
		if err := g.feed(Edge(e)); err != nil {
			return nil, err
		}
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	return g, nil
}

func decodeNodes(objects []json.RawMessage, kinds []node.Kind) ([]Node, error) {
	names := map[string]bool{}
	for _, k := range kinds {
		if k == nil {
			return nil, errors.New("a kind is nil")
		}
		if names[k.Name()] {
			return nil, fmt.Errorf("two kinds are named %q", k.Name())
		}
		names[k.Name()] = true
	}
	nodes := make([]Node, len(objects))
	for i, object := range objects {
		head := &nodes[i]
		err := safely.Do(func() error { return head.decode(object, kinds) })
		switch {
		case err != nil && head.Name != "":
			return nil, fmt.Errorf("node %q: %w", head.Name, err)
		case err != nil:
			return nil, fmt.Errorf("node number %d: %w", i+1, err)
		case head.Name == "":
			return nil, fmt.Errorf(`node number %d has no "name"`, i+1)
		}
	}
	return nodes, nil
}

// decode sets the name, even if it fails later, the sources, and the kind or the owner.
func (n *Node) decode(object []byte, kinds []node.Kind) (err error) {
	var peek struct{ Name, Kind, Share string }
	_ = json.Unmarshal(object, &peek) // the strict reading reports what is wrong
	n.Name = peek.Name
	if peek.Share != "" {
		var s sharer
		if err := strictjson.Unmarshal(object, &s); err != nil {
			return fmt.Errorf("it takes its kind and settings from %q: %w", peek.Share, err)
		}
		n.Owner, n.In = s.Share, s.In
		return nil
	}
	if name, ok := strings.CutPrefix(peek.Kind, node.GoPrefix); ok && !slices.ContainsFunc(kinds, func(k node.Kind) bool { return k.Name() == peek.Kind }) {
		return fmt.Errorf("it calls the Go function %q, which a file cannot hold; read the file from Go, and pass that function's kind to Load or Decode", name)
	}
	var head nodeHead
	n.Kind, err = strictjson.UnmarshalKind(object, &head, kinds)
	n.In = head.In
	return err
}
