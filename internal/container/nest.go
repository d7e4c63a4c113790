package container

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
)

// A Content is what a file holds.
type Content string

// The contents. A file that is not marked holds a Model.
const (
	Model      Content = "model"
	Forecaster Content = "forecaster"
	Classifier Content = "classifier"
)

const contentKey = "echodag_content"

// Mark records what the file holds.
func (c *File) Mark(content Content) { c.Meta[contentKey] = string(content) }

// Holds returns what the file holds.
func (c *File) Holds() Content { return cmp.Or(Content(c.Meta[contentKey]), Model) }

// ReadAs is [Read] for a file that must hold the given content.
func ReadAs(r io.Reader, want Content) (*File, error) {
	c, err := Read(r)
	if err != nil || c.Holds() == want {
		return c, err
	}
	holds, known := map[Content]string{
		Model:      "a single model, which echodag.Load reads",
		Forecaster: "an automatic forecaster, which package auto reads",
		Classifier: "a classifier, which package auto reads",
	}[c.Holds()]
	if !known {
		holds = fmt.Sprintf("a %.40q, which this version of echodag does not know", c.Holds())
	}
	return nil, fmt.Errorf("the file is not a %s: it holds %s", want, holds)
}

// Nest adds the metadata and the tensors of the file that encode writes, with a
// prefix to their names.
func (c *File) Nest(prefix string, encode func(io.Writer) error) {
	var b bytes.Buffer
	c.Fail(encode(&b))
	inner, err := Read(&b)
	if c.Fail(err); c.err != nil {
		return
	}
	for key, value := range inner.Meta {
		if key != formatKey && key != checksumKey {
			c.Meta[prefix+key] = value
		}
	}
	for name, t := range inner.tensors {
		c.tensors[prefix+name] = t
	}
}

// Unnest removes what [File.Nest] added, and returns it as a file of its own.
func (c *File) Unnest(prefix string) io.Reader {
	inner := New()
	move(inner.Meta, c.Meta, prefix)
	move(inner.tensors, c.tensors, prefix)
	var b bytes.Buffer
	c.Fail(inner.Write(&b))
	return &b
}

func move[T any](dst, src map[string]T, prefix string) {
	for name, value := range src {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			dst[rest] = value
			delete(src, name)
		}
	}
}
