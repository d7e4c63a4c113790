package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
