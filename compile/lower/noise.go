package lower

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
)

// A noise is data that a machine draws for itself. Each row has a generator of
// its own, so it is the same in every chunking, batch and pass, and on every device.
type noise struct {
	seed  node.Seed
	sigma float64
}

// noise emits the input for the k-th noise of a node.
func (p *plan) noise(g *graph.Graph, n graph.Node, k int) backend.Value {
	declared, stream := n.Step.Noises[k], "noise"+strconv.Itoa(k)
	name := n.Name + ":" + stream
	p.noises[name] = noise{g.SeedOf(n).Derive(stream), declared.Sigma}
	return p.input(name, n.Step.Program.Width(declared.At))
}

// draw returns the rows for a call, in dst if that has room.
func (n noise) draw(dst []float64, c Call, width int) []float64 {
	var key [32]byte
	source := rand.NewChaCha8(key)
	rng := rand.New(source)
	binary.LittleEndian.PutUint64(key[:], uint64(n.seed))
	dst = slices.Grow(dst[:0], c.Steps*c.Batch*width)
	for t := range c.Steps {
		for b := range c.Batch {
			binary.LittleEndian.PutUint64(key[8:], uint64(c.Sequence+b))
			binary.LittleEndian.PutUint64(key[16:], uint64(c.Start+t))
			source.Seed(key)
			for range width {
				dst = append(dst, n.sigma*rng.NormFloat64())
			}
		}
	}
	return dst
}
