package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
)

// stream stands for standard input or output in place of a path.
const stream = "-"

var errEmptyPath = errors.New("the file name is empty")

// An input is the path of a file to read, or is empty if none was given.
type input string

// UnmarshalText refuses an empty path, such as a shell's unset variable, which
// would pass for a flag left out.
func (in *input) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errEmptyPath
	}
	*in = input(text)
	return nil
}

func (in input) String() string {
	if in == stream {
		return "standard input"
	}
	return string(in)
}

// blame names the file in an error, if there are both.
func (in input) blame(err error) error {
	if err == nil || in == "" {
		return err
	}
	return fmt.Errorf("%v: %w", in, err)
}

func (in input) read(con *console) (content []byte, err error) {
	if in == stream {
		content, err = io.ReadAll(con.stdin)
	} else {
		content, err = os.ReadFile(string(in))
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return content, in.blame(err)
}

func (in input) stat(con *console) (fs.FileInfo, error) {
	if in != stream {
		return os.Stat(string(in))
	}
	if f, ok := con.stdin.(*os.File); ok {
		return f.Stat()
	}
	return nil, fs.ErrNotExist
}

// isModel tells a model from a graph. A model starts with the size of its
// header in 64 bits, whose upper half is zero; no text has four zeros there.
func isModel(content []byte) bool {
	return len(content) >= 8 && [4]byte(content[4:]) == [4]byte{}
}

// readEither reads a graph file or a model file. The model is nil for the first.
func (in input) readEither(con *console) (*graph.Graph, *compile.Model, error) {
	content, err := in.read(con)
	if err != nil {
		return nil, nil, err
	}
	if !isModel(content) {
		g, err := graph.Decode(bytes.NewReader(content), echodag.Kinds())
		if errors.As(err, new(*json.SyntaxError)) {
			err = fmt.Errorf("it is neither a model file nor a graph in valid JSON: %w", err)
		}
		return g, nil, in.blame(err)
	}
	model, err := echodag.Load(bytes.NewReader(content))
	if err != nil {
		return nil, nil, in.blame(err)
	}
	return model.Graph(), model, nil
}

func (in input) readGraph(con *console) (*graph.Graph, error) {
	g, model, err := in.readEither(con)
	if model != nil {
		return nil, in.blame(errors.New("it is a model file, and --graph takes a graph file"))
	}
	return g, err
}

func (in input) readModel(con *console, opts []compile.Option) (*compile.Model, error) {
	content, err := in.read(con)
	if err != nil {
		return nil, err
	}
	if !isModel(content) {
		return nil, in.blame(errors.New("it is not a model file, such as fit writes; a graph file goes with --graph"))
	}
	model, err := compile.Decode(bytes.NewReader(content), echodag.Kinds(), opts...)
	return model, in.blame(err)
}
