//go:build unix

package cache

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// program is testdata/program, built. It prints the temporary folder as each
// of its packages saw it.
var program string

func TestMain(m *testing.M) {
	Finish()
	dir, err := os.MkdirTemp("", "program")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program = filepath.Join(dir, "program")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./testdata/program").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// A user has a home and a temporary folder of its own.
type user struct {
	t          *testing.T
	home, temp string
	root       string // of the cache
}

func newUser(t *testing.T) user {
	u := user{t: t, home: t.TempDir(), temp: t.TempDir()}
	base := ".cache"
	if runtime.GOOS == "darwin" {
		base = "Library/Caches"
	}
	u.root = filepath.Join(u.home, base, "echodag-graphviz")
	return u
}

func (u user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// start runs the program after a shell command, and checks that it works and
// leaves no trace.
func (u user) start(first string) {
	u.t.Helper()
	cmd := exec.Command("/bin/sh", "-c", first+"\n"+`echo "${TMPDIR-unset}"; exec "$0"`, program)
	cmd.Env = []string{"HOME=" + u.home, "TMPDIR=" + u.temp}
	out, err := cmd.CombinedOutput()
	before, _, _ := strings.Cut(string(out), "\n")
	if want := strings.Repeat(before+"\n", 3); err != nil || string(out) != want {
		u.t.Errorf("error %v and output\n%.2000s\nwant\n%s", err, out, want)
	}
	if left, _ := os.ReadDir(u.temp); len(left) > 0 {
		u.t.Errorf("the temporary folder has %v", left)
	}
}

// code returns the one file in the cache, and checks that no stage is left.
func (u user) code() (string, os.FileInfo) {
	u.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(u.root, "*"))
	files, _ := filepath.Glob(filepath.Join(u.root, "*", "*"))
	if len(folders) != 1 || len(files) != 1 {
		u.t.Fatalf("the cache has %q and %q, want one of each", folders, files)
	}
	info, err := os.Stat(files[0])
	u.must(err)
	return files[0], info
}

func TestCacheIsReusedAndMended(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { u.start("") })
	}
	wg.Wait()
	if info, err := os.Stat(u.root); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the cache is %v, error %v", info, err)
	}
	path, first := u.code()
	if first.Size() > room {
		t.Errorf("the code takes %d bytes, more than the probe's %d", first.Size(), room)
	}

	for _, shell := range []string{"", "unset TMPDIR", "TMPDIR=", "ulimit -f 100"} {
		u.start(shell)
		if _, now := u.code(); !now.ModTime().Equal(first.ModTime()) {
			t.Errorf("after %q the code was compiled again", shell)
		}
	}

	stage := filepath.Join(u.root, "stage-killed")
	u.must(os.Mkdir(stage, 0o700))
	u.must(os.Chtimes(stage, time.Time{}, time.Now().AddDate(0, 0, -2)))
	// go-graphviz's own checksum leaves out the table at the file's start.
	content, err := os.ReadFile(path)
	u.must(err)
	clear(content[100:10000])
	for _, damaged := range [][]byte{content, content[:100]} {
		u.must(os.WriteFile(path, damaged, 0o600))
		u.start("")
		if _, now := u.code(); now.Size() != first.Size() {
			t.Errorf("the code has %d bytes, want %d", now.Size(), first.Size())
		}
	}
}

func TestStartWithoutCache(t *testing.T) {
	for name, shell := range map[string]func(user) string{
		"no home":   func(user) string { return "unset HOME" },
		"full disk": func(user) string { return "ulimit -f 100" },
		"a file in the way": func(u user) string {
			u.must(os.MkdirAll(filepath.Dir(u.root), 0o700))
			u.must(os.WriteFile(u.root, nil, 0o600))
			return ""
		},
		"open to others": func(u user) string {
			u.must(os.MkdirAll(u.root, 0o700))
			u.must(os.Chmod(u.root, 0o777))
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.start(shell(u))
			if left, _ := os.ReadDir(u.root); len(left) > 0 {
				t.Errorf("the cache has %v", left)
			}
		})
	}
}

func TestPrivate(t *testing.T) {
	for name, c := range map[string]struct {
		change func(dir string) error
		want   bool
	}{
		"own":            {func(string) error { return nil }, true},
		"sticky parent":  {func(dir string) error { return os.Chmod(filepath.Dir(dir), 0o777|os.ModeSticky) }, true},
		"open parent":    {func(dir string) error { return os.Chmod(filepath.Dir(dir), 0o777) }, false},
		"link":           {func(dir string) error { return errors.Join(os.Rename(dir, dir+"2"), os.Symlink(dir+"2", dir)) }, false},
		"other's":        {func(dir string) error { return os.Chown(dir, os.Geteuid()+1, -1) }, false},
		"other's parent": {func(dir string) error { return os.Chown(filepath.Dir(dir), os.Geteuid()+1, -1) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "cache")
			if err := errors.Join(os.Mkdir(dir, 0o700), c.change(dir)); errors.Is(err, os.ErrPermission) {
				t.Skip("only root can give a folder away")
			} else if err != nil {
				t.Fatal(err)
			}
			if got := private(dir); got != c.want {
				t.Errorf("private is %v", got)
			}
		})
	}
}

// Any further import could let go-graphviz start first.
func TestImportsOnlyWhatGraphvizDoes(t *testing.T) {
	imports := func(pkg string) []string {
		out, err := exec.Command("go", "list", "-f", `{{join .Deps " "}}`, pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(out))
	}
	theirs := imports("github.com/goccy/go-graphviz/internal/wasm")
	for _, pkg := range imports(".") {
		if !slices.Contains(theirs, pkg) {
			t.Errorf("go-graphviz starts without %s", pkg)
		}
	}
}
