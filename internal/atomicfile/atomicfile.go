// Package atomicfile writes files that are never seen half written.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks bounds a chain of symbolic links, as the operating system does.
const maxLinks = 40

// Write replaces the file at path with what write produces, or leaves it as it
// was if anything fails. An existing file keeps its permissions, and a symbolic
// link keeps pointing at it. A device, a pipe or an open descriptor such as
// /dev/stdout cannot be replaced and is written directly.
func Write(path string, write func(io.Writer) error) error {
	if err := writeFile(path, write); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cause(err)
	}
	target := resolve(path)
	if old == nil {
		return replace(target, nil, write)
	}
	// Opened again, a standard stream would not share its position in the file.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && descriptor(target) && os.SameFile(info, old) {
			return fill(stream, write)
		}
	}
	// Opening also refuses a read-only file, which a rename would replace.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return cause(err)
	}
	if !old.Mode().IsRegular() || descriptor(target) {
		return errors.Join(fill(f, write), cause(f.Close()))
	}
	if err := f.Close(); err != nil {
		return cause(err)
	}
	return replace(target, old, write)
}

// replace writes a temporary file beside target and renames it. old describes
// the existing file, if there is one.
func replace(target string, old fs.FileInfo, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	// os.CreateTemp would fix the mode at 0600 instead of applying the umask.
	dir, _ := filepath.Split(target)
	f, err := os.OpenFile(dir+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cause(err)
	}
	defer func() {
		// Both fail harmlessly once the file is closed and renamed.
		_ = f.Close()
		_ = os.Remove(f.Name())
	}()

	if old != nil {
		// This restores what the umask took. Some file systems have no modes to set.
		_ = f.Chmod(mode)
	}
	if err := fill(f, write); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return cause(err)
	}
	if err := f.Close(); err != nil {
		return cause(err)
	}
	return cause(os.Rename(f.Name(), target))
}

// fill runs write through a buffer, which also remembers a failure that write
// ignores.
func fill(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(nameless{f})
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// resolve follows symbolic links to a file that need not exist. It never cleans
// a path, since ".." after a linked folder cannot be removed lexically.
func resolve(path string) string {
	for range maxLinks {
		link, err := os.Readlink(path)
		if err != nil || descriptor(path) {
			break
		}
		if !filepath.IsAbs(link) {
			dir, _ := filepath.Split(path)
			link = dir + link
		}
		path = link
	}
	return path
}

// descriptor reports whether path names an open file descriptor. It may look
// like a regular file, as /dev/stdout does when the shell redirects it.
func descriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

// nameless is a file whose errors omit its name.
type nameless struct{ file *os.File }

func (n nameless) Write(p []byte) (int, error) {
	count, err := n.file.Write(p)
	return count, cause(err)
}

// cause strips the file name, which may be the temporary one, from an error of
// package os.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}
