package node

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/echodag/echodag/backend"
)

// A Param declares a matrix or a vector that belongs to a node. A model stores
// it as NODE.Name. All uses of one name in a step share one matrix.
type Param struct {
	Name       string // lower-case letters, digits and underscores
	Rows, Cols int    // Cols is 0 for a vector

	// Trainable lets training by gradients change the stored values.
	Trainable bool

	// Init makes the values from the node's seed, when a graph is compiled
	// but not when a model is loaded. A vector is a dense column. Only a
	// Learner may leave Init nil, which makes the node unfitted at first.
	Init func(Seed) (*backend.Matrix, error)
}

// Check reports whether m is a sound value for the parameter.
func (p Param) Check(m *backend.Matrix) error {
	switch {
	case m == nil:
		return fmt.Errorf("parameter %q has no values", p.Name)
	case m.Rows != p.Rows || m.Cols != max(p.Cols, 1):
		return fmt.Errorf("parameter %q is %d×%d, want %d×%d", p.Name, m.Rows, m.Cols, p.Rows, max(p.Cols, 1))
	case p.Cols == 0 && m.Sparse():
		return fmt.Errorf("parameter %q is a vector and cannot be sparse", p.Name)
	}
	if err := m.Check(); err != nil {
		return fmt.Errorf("parameter %q: %w", p.Name, err)
	}
	return nil
}

// Given returns an Init that always yields m.
func Given(m *backend.Matrix) func(Seed) (*backend.Matrix, error) {
	return func(Seed) (*backend.Matrix, error) { return m, nil }
}

// A Seed determines random draws, alike on every platform and in every release.
type Seed int64

func (s Seed) hash(name string) [32]byte {
	return sha256.Sum256(append(binary.LittleEndian.AppendUint64(nil, uint64(s)), name...))
}

// Derive returns the seed of the part with the given name.
func (s Seed) Derive(name string) Seed {
	h := s.hash(name)
	return Seed(binary.LittleEndian.Uint64(h[:]))
}

// Stream returns the generator with the given name. With a stream for each
// matrix, changing one redraws no other.
func (s Seed) Stream(name string) *rand.Rand { return rand.New(rand.NewChaCha8(s.hash(name))) }
