//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
	"github.com/echodag/echodag/internal/modeltest"
)

var precisions = []backend.Precision{backend.Float64, backend.Float32}

// TestMain keeps a device open, or the driver would start anew for every test.
func TestMain(m *testing.M) {
	d, err := Open(0)
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := d.Close(); err != nil {
		log.Fatal(err)
	}
}

// open returns the first GPU, or the stand-in for it.
func open(t testing.TB) (*Device, *spy) {
	t.Helper()
	drv, err := driver.Open(0, kernel.PTX)
	check(t, err)
	return watch(t, drv)
}

// needHardware skips a test that would take the stand-in, or a sanitizer, minutes.
func needHardware(t testing.TB, d *Device) {
	if d.Product() == "stand-in" || testing.Short() {
		t.Skip("needs a real GPU, and no -short")
	}
}

func TestBackend(t *testing.T) {
	d, _ := open(t)
	backendtest.Run(t, d)
}

func TestModels(t *testing.T) {
	d, _ := open(t)
	modeltest.Run(t, d)
}

func TestOpen(t *testing.T) {
	for _, index := range []int{-1, 1 << 20} {
		if _, err := Open(index); err == nil {
			t.Errorf("GPU %d opened", index)
		}
	}
	d, err := Open(0)
	check(t, err)
	t.Log(d.Product())
	check(t, d.Close())
}

// Full-size reservoirs, in the shapes that the planner chooses for the GPU.
func TestLargeReservoirs(t *testing.T) {
	d, _ := open(t)
	needHardware(t, d)
	for i, size := range []struct {
		units, steps, batch int
		density             float64
	}{
		{1000, 300, 1, 0.1}, {1000, 6, 64, 0.1}, {2000, 3, 300, 0.005}, {8000, 60, 1, 0.00125},
		{8000, 3, 64, 0.00125}, {1500, 10, 1, 1}, {256, 6, 32, 1}, {1100, 2, 40, 1},
	} {
		c := backendtest.NewCase(uint64(i), size.steps, size.batch).Reservoir(size.units, size.density, true)
		for _, p := range precisions {
			t.Run(fmt.Sprint(size, p), func(t *testing.T) {
				t.Parallel()
				c.Check(t, d, p)
				adjoint(t, c).Check(t, d, p)
			})
		}
	}
}

// Products over many rows take the tiled kernel, here with its depth in parts.
func TestTiledProducts(t *testing.T) {
	d, _ := open(t)
	const rows, width, cols = 70, 67, 531
	rng := rand.New(rand.NewPCG(1, 3))
	w := &backend.Matrix{Rows: width, Cols: cols, Values: uniform(rng, width*cols)}
	c := backendtest.Case{
		Steps: rows, Batch: 1, Inputs: [][]float64{uniform(rng, rows*cols)},
		Weights: []*backend.Matrix{w, backend.Column(uniform(rng, width))},
		Program: backend.Program{Outputs: []backend.Value{3, 4}, Ops: []backend.Op{
			{Code: backend.Input, Width: cols},
			{Code: backend.Vector, Width: width, Index: 1},
			{Code: backend.Product, Width: width, Args: []backend.Value{0}},
			{Code: backend.Add, Width: width, Args: []backend.Value{2, 1}},
			{Code: backend.Product, Width: cols, Args: []backend.Value{3}, Transposed: true},
		}},
	}
	for _, p := range precisions {
		c.Check(t, d, p)
	}
}

func TestManyGoroutines(t *testing.T) {
	d, _ := open(t)
	d.pieceCycles = 1e4
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			backendtest.NewCase(seed, 12, 2).Reservoir(40, 0.3, true).Check(t, d, precisions[seed%2])
		})
	}
}

func TestOutOfMemory(t *testing.T) {
	d, _ := open(t)
	if _, err := d.Alloc(backend.Float64, d.gpu.MemoryBytes); !errors.Is(err, ErrOutOfMemory) {
		t.Errorf("eight times the GPU's memory gave the error %v", err)
	}
	backendtest.RandomCase(1).Check(t, d, backend.Float64)
}
