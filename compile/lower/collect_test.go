package lower

import (
	"runtime"
	"testing"
	"weak"

	"github.com/echodag/echodag/backend/backendtest"
)

func TestAFreedMachineIsCollected(t *testing.T) {
	m, err := New(deep(t, new(backendtest.Reference)))
	check(t, err)
	m.Free()
	ref := weak.Make(m)
	for range 3 {
		runtime.GC()
	}
	if ref.Value() != nil {
		t.Error("the machine is still in memory")
	}
}
