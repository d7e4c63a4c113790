package cache

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

const (
	stagePrefix = "stage-"
	abandoned   = 24 * time.Hour // the age of a stage whose process was killed
	room        = 8 << 20        // bytes; more than the compiled code takes
)

// A stage is the folder that one process shows to go-graphviz. The store beside
// it is shared by all the user's processes, which only ever link, rename or
// remove whole files there, and so need no lock.
type stage struct {
	dir, store string
	stocked    []string // the paths of the files that came from the store
}

func openStage() (stage, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return stage{}, err
	}
	root := filepath.Join(base, "echodag-graphviz")
	if err := os.MkdirAll(root, 0o700); err != nil {
		return stage{}, err
	}
	if !private(root) {
		return stage{}, fs.ErrPermission
	}
	s := stage{store: filepath.Join(root, build())}
	if s.dir, err = os.MkdirTemp(root, stagePrefix); err != nil {
		return stage{}, err
	}
	if s.stocked = s.stock(); len(s.stocked) > 0 {
		return s, nil
	}
	sweep(root)
	// go-graphviz is about to write, and would panic on a full disk.
	probe := filepath.Join(s.dir, "probe")
	if err := errors.Join(os.WriteFile(probe, make([]byte, room), 0o600), os.Remove(probe)); err != nil {
		return stage{}, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

// build names what the compiled code depends on.
func build() string {
	name := runtime.GOOS + "-" + runtime.GOARCH
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range info.Deps {
			if m.Path == "github.com/goccy/go-graphviz" || m.Path == "github.com/tetratelabs/wazero" {
				name += "-" + m.Version
			}
		}
	}
	return name
}

// storedName returns the name in the store of a file that go-graphviz knows as
// path: a checksum of that path and the content, then the path's elements.
func storedName(path string, content []byte) string {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(path)), crc32.IEEETable, content)
	return fmt.Sprintf("%08x,%s", sum, strings.ReplaceAll(path, "/", ","))
}

// stock puts the store's sound files on the stage and returns their paths
// there. It removes the damaged ones.
func (s stage) stock() (paths []string) {
	entries, _ := os.ReadDir(s.store)
	for _, e := range entries {
		_, path, _ := strings.Cut(strings.ReplaceAll(e.Name(), ",", "/"), "/")
		from, to := filepath.Join(s.store, e.Name()), filepath.Join(s.dir, path)
		content, err := os.ReadFile(from)
		if err != nil || storedName(path, content) != e.Name() {
			_ = os.RemoveAll(from)
			continue
		}
		// Some file systems have no links.
		if os.MkdirAll(filepath.Dir(to), 0o700) != nil || os.Link(from, to) != nil && os.WriteFile(to, content, 0o600) != nil {
			_ = os.Remove(to)
			continue
		}
		paths = append(paths, path)
	}
	return paths
}

// close moves the stage's new files to the store and removes it. A failure only
// makes the next start slower.
func (s stage) close() {
	_ = os.MkdirAll(s.store, 0o700)
	files := os.DirFS(s.dir)
	_ = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains(s.stocked, path) {
			return nil
		}
		if content, err := fs.ReadFile(files, path); err == nil {
			_ = os.Rename(filepath.Join(s.dir, path), filepath.Join(s.store, storedName(path, content)))
		}
		return nil
	})
	_ = os.RemoveAll(s.dir)
}

// sweep removes abandoned stages.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, e := range entries {
		info, err := e.Info()
		if err == nil && strings.HasPrefix(e.Name(), stagePrefix) && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(root, e.Name()))
		}
	}
}
