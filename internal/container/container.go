// Package container reads and writes the safetensors file in which models,
// forecasters and classifiers are stored.
package container

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/echodag/echodag/internal/safely"
)

const (
	formatKey   = "echodag_format"
	checksumKey = "checksum"
	format      = "1"

	// maxMetadata leaves room, within the 100 MB that readers allow a
	// safetensors header, for escapes and the table of tensors.
	maxMetadata = 90_000_000
)

// A File is a safetensors file with a format version and a checksum. It keeps
// the first error of its accessors.
type File struct {
	Meta    map[string]string
	tensors map[string]safetensors.TensorView
	err     error
}

// New returns an empty File.
func New() *File {
	return &File{Meta: map[string]string{formatKey: format}, tensors: map[string]safetensors.TensorView{}}
}

// Fail keeps err if it is the first.
func (c *File) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Err returns the first error.
func (c *File) Err() error { return c.err }

// checksum is the SHA-256 of the other metadata and of the tensors, in order
// of name, each string after its length.
func (c *File) checksum() string {
	h := sha256.New()
	add := func(parts ...[]byte) {
		for _, part := range parts {
			h.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(part))))
			h.Write(part)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Meta)) {
		if key != checksumKey {
			add([]byte(key), []byte(c.Meta[key]))
		}
	}
	for _, name := range c.Names() {
		t := c.tensors[name]
		add([]byte(name), []byte(t.DType().String()), fmt.Append(nil, t.Shape()), t.Data())
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Write writes the file, or returns the first error.
func (c *File) Write(w io.Writer) error {
	size := 0
	for _, v := range c.Meta {
		size += len(v)
	}
	if size > maxMetadata {
		c.Fail(fmt.Errorf("the graph and its given matrices take %d bytes as JSON, and a model file holds %d", size, maxMetadata))
	}
	if c.err != nil {
		return c.err
	}
	c.Meta[checksumKey] = c.checksum()
	return safetensors.SerializeToWriter(c.tensors, c.Meta, w)
}

// Read reads a file, and refuses one that is damaged or of another format.
func Read(r io.Reader) (*File, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	c := New()
	err = safely.Do(func() error {
		_, header, err := safetensors.ReadMetadata(data)
		if err != nil {
			return err
		}
		file, err := safetensors.Deserialize(data)
		for _, t := range file.Tensors() {
			c.tensors[t.Name] = t.TensorView
		}
		c.Meta = header.Metadata()
		return err
	})
	switch version, ours := c.Meta[formatKey]; {
	case err != nil:
		return nil, fmt.Errorf("it is not a model file, or it is truncated or damaged: %w", err)
	case !ours:
		return nil, errors.New("it is a safetensors file, but not an echodag model")
	case version != format:
		return nil, fmt.Errorf("the model file has format %q, and this version of echodag reads format %s", version, format)
	case c.Meta[checksumKey] != c.checksum():
		return nil, errors.New("the model file is damaged or altered: its checksum does not match")
	}
	return c, nil
}

type element interface{ float64 | int32 }

func header[T element](shape []int) (safetensors.DType, []uint64) {
	dims := make([]uint64, len(shape))
	for i, n := range shape {
		dims[i] = uint64(n)
	}
	if binary.Size(T(0)) == 4 {
		return safetensors.I32, dims
	}
	return safetensors.F64, dims
}

// Put adds a tensor.
func Put[T element](c *File, name string, values []T, shape ...int) {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	c.Fail(err)
	dtype, dims := header[T](shape)
	c.tensors[name], err = safetensors.NewTensorView(dtype, dims, data)
	c.Fail(err)
}

// Has reports whether there is a tensor of that name.
func (c *File) Has(name string) bool {
	_, ok := c.tensors[name]
	return ok
}

// Names returns those of the tensors, in order.
func (c *File) Names() []string { return slices.Sorted(maps.Keys(c.tensors)) }

// Shape returns that of a tensor.
func (c *File) Shape(name string) (shape []int) {
	for _, n := range c.tensors[name].Shape() {
		shape = append(shape, int(n))
	}
	return shape
}

// Take removes a tensor, which must have the given shape. It allocates no more
// than the file holds.
func Take[T element](c *File, name string, shape ...int) []T {
	t, ok := c.tensors[name]
	if dtype, dims := header[T](shape); !ok || t.DType() != dtype || !slices.Equal(t.Shape(), dims) {
		c.Fail(fmt.Errorf("tensor %q is missing, or is not %v of shape %v", name, dtype, shape))
		return nil
	}
	delete(c.tensors, name)
	values := make([]T, len(t.Data())/binary.Size(T(0)))
	_, err := binary.Decode(t.Data(), binary.LittleEndian, values)
	c.Fail(err)
	return values
}
