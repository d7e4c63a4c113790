// Package cache makes go-graphviz's start-up safe.
//
// When it is imported, go-graphviz runs machine code that it keeps in the
// shared temporary folder, and panics if that is damaged or cannot be written.
// So this package points the temporary folder at a private stage, stocked with
// checked files from the user's cache, until package done calls [Finish].
//
// Go initializes, of the packages whose imports are done, the first by path.
// This one sorts before go-graphviz and must import only what that does.
package cache

import (
	"os"

	// With go-graphviz's last import, this package starts right before it, and
	// no other sees the stage.
	_ "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

var finish = start()

// Finish restores the temporary folder and keeps what go-graphviz compiled.
func Finish() { finish() }

func start() (finish func()) {
	s, err := openStage()
	if err != nil {
		return redirect(nowhere) // go-graphviz then compiles in memory
	}
	restore := redirect(s.dir)
	return func() {
		restore()
		s.close()
	}
}

// redirect makes dir the temporary folder. Setting a variable fails only for
// a malformed name or value.
func redirect(dir string) (restore func()) {
	old, set := os.LookupEnv(tempVariable)
	_ = os.Setenv(tempVariable, dir)
	if !set {
		return func() { _ = os.Unsetenv(tempVariable) }
	}
	return func() { _ = os.Setenv(tempVariable, old) }
}
