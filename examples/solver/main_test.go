package main

import (
	"errors"
	"testing"

	"github.com/echodag/echodag/readout"
)

func TestTheRobustReadoutIgnoresOutliers(t *testing.T) {
	plain, err1 := score(t.Context(), readout.Auto(1))
	ours, err2 := score(t.Context(), robust)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	if ours > plain/10 {
		t.Errorf("the error is %v, and that of least squares %v", ours, plain)
	}
}
