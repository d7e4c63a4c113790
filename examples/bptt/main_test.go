package main

import "testing"

func TestTrainingTheReservoirHalvesTheError(t *testing.T) {
	before, after, err := train(t.Context(), 50)
	if err != nil || !(after < before/2) {
		t.Errorf("the error goes from %v to %v; the failure is %v", before, after, err)
	}
}
