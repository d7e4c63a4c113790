package cpu

import (
	"testing"

	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/internal/kernel"
)

func TestSuite(t *testing.T) {
	for i, set := range kernel.Sets[float64]() {
		d := New()
		d.wide, d.narrow = set, kernel.Sets[float32]()[i]
		t.Run(set.Name(), func(t *testing.T) { backendtest.Run(t, d) })
	}
}
