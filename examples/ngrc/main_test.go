package main

import (
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestMatchesThePaper(t *testing.T) {
	scores, err := nrmse(t.Context())
	if err != nil || len(scores) != trials || !(stat.Mean(scores, nil) <= 3e-3) {
		t.Errorf("the scores are %.1e, with the error %v", scores, err)
	}
}
