package main

import "testing"

func TestBothHeadsFollowTheSystem(t *testing.T) {
	scores, err := nrmse(t.Context())
	if err != nil || len(scores) != 2 || !(scores["next"] < 0.05 && scores["distance"] < 0.05) {
		t.Errorf("the scores are %v, with the error %v", scores, err)
	}
}
