package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLearnerFollowsTheChange(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	var frozen, learning float64
	last := out.String()[strings.LastIndex(out.String(), "mean error"):]
	if _, err := fmt.Sscanf(last, "mean error %g frozen, %g learning", &frozen, &learning); err != nil || !(learning < frozen/10) {
		t.Errorf("%v in\n%s", err, &out)
	}
}
