package main

import "testing"

func TestFineTuningLowersTheHeldOutError(t *testing.T) {
	before, after, err := finetune(t.Context(), 15)
	if err != nil || !(after < 0.95*before) {
		t.Errorf("the error goes from %v to %v; the failure is %v", before, after, err)
	}
}
