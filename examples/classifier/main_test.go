package main

import "testing"

func TestAFewEpochsBeatChanceByFar(t *testing.T) {
	accuracy, err := classify(t.Context(), 15)
	if err != nil || accuracy < 0.8 {
		t.Errorf("the accuracy is %v, with the error %v", accuracy, err)
	}
}
