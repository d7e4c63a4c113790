package echodag_test

import (
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cpu"
	"github.com/echodag/echodag/internal/modeltest"
)

// onDevices runs a check on the CPU, and on a device whose buffers the host
// cannot read and whose chunks are a few rows long.
func onDevices(t *testing.T, check func(*testing.T, backend.Device)) {
	for _, dev := range []backend.Device{cpu.New(), &backendtest.Reference{Chunk: 1500}} {
		t.Run(dev.Name(), func(t *testing.T) { check(t, dev) })
	}
}

func TestReference(t *testing.T) { onDevices(t, modeltest.Reference) }

func TestRandomGraphsAgreeWithALoop(t *testing.T) { onDevices(t, modeltest.RandomGraphs) }

func TestGradientsMatchFiniteDifferences(t *testing.T) { onDevices(t, modeltest.Gradients) }

func TestTrainingFollowsTheLossOfALoop(t *testing.T) { onDevices(t, modeltest.Training) }
