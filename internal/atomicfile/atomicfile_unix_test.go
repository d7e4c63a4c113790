//go:build unix

package atomicfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	path := filepath.Join(t.TempDir(), "out")
	for _, want := range []fs.FileMode{0o640, 0o666} {
		must(t, Write(path, text("x")))
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode() != want {
			t.Errorf("got %v, want %v", info.Mode(), want)
		}
		must(t, os.Chmod(path, 0o666))
	}
}

func TestWritesThroughLinks(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	must(t, os.Symlink("target", link))
	for _, content := range []string{"created", "replaced"} {
		must(t, Write(link, text(content)))
		expect(t, filepath.Join(dir, "target"), content, 2)
	}
}

func TestWritesToPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	must(t, Write(fmt.Sprintf("/dev/fd/%d", w.Fd()), text("x")))
	must(t, w.Close())
	if got, err := io.ReadAll(r); string(got) != "x" {
		t.Errorf("got %q, %v", got, err)
	}
	must(t, r.Close())
}

// A shell's >> redirection must keep what the file holds.
func TestAppendsToDescriptor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	f, err := os.Create(path)
	must(t, err)
	must(t, text("old ")(f))
	must(t, Write(fmt.Sprintf("/dev/fd/%d", f.Fd()), text("new")))
	must(t, f.Close())
	expect(t, path, "old new", 1)
}

func TestSharesPositionWithStdout(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	f, err := os.Create(path)
	must(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = f
	must(t, Write(fmt.Sprintf("/dev/fd/%d", f.Fd()), text("first ")))
	must(t, text("second")(f))
	must(t, f.Close())
	expect(t, path, "first second", 1)
}
