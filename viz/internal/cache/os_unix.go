//go:build unix

package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	tempVariable = "TMPDIR"
	nowhere      = os.DevNull // no folder can be made below it
)

// private reports whether dir is closed to other users, and lies in a folder
// where they cannot put another in its place.
func private(dir string) bool {
	self, err := os.Lstat(dir)
	if err != nil || !self.IsDir() || owner(self) != os.Geteuid() || self.Mode()&0o077 != 0 {
		return false
	}
	parent, err := os.Stat(filepath.Dir(dir))
	return err == nil && (owner(parent) == os.Geteuid() || owner(parent) == 0) &&
		(parent.Mode()&0o002 == 0 || parent.Mode()&fs.ModeSticky != 0)
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
