package main

import (
	"testing"

	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/series/system"
)

// The benchmark runs only where there is a GPU, so this keeps its model working.
func TestWorkloadForecasts(t *testing.T) {
	data, err := system.Lorenz(rows + 2)
	if err != nil {
		t.Fatal(err)
	}
	r, err := workload{Units: 300, Links: 10, Leak: 1, Batch: 1}.measure(t.Context(), cpu.New(), data)
	if err != nil || !(r.Error < 0.05) {
		t.Errorf("the forecast is off by %v, with the error %v", r.Error, err)
	}
}
