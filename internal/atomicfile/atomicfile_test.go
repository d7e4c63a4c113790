package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

// expect checks a file's content and the number of entries in its folder.
func expect(t *testing.T, path, content string, entries int) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	all, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if string(got) != content || len(all) != entries {
		t.Errorf("got %.20q among %v, want %q among %d", got, all, content, entries)
	}
}

func TestReplacesOnlyOnSuccess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, Write(path, text("the first")))
	must(t, Write(path, text("second")))
	expect(t, path, "second", 1)

	failure := errors.New("failure")
	err := Write(path, func(w io.Writer) error {
		return errors.Join(text(strings.Repeat("x", 1<<16))(w), failure)
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	expect(t, path, "second", 1)
}

func TestErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "absent", "out")
	err := Write(path, text("x"))
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got %v", err)
	}
	if Write(dir, text("x")) == nil {
		t.Error("a folder was replaced")
	}
}
