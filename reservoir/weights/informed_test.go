package weights_test

import (
	"testing"

	"github.com/echodag/echodag/reservoir/weights"
)

func TestInformedSharesOutItsUnits(t *testing.T) {
	for gamma, want := range map[float64][2]int{0: {0, 10}, 0.25: {2, 7}, 0.9: {9, 1}, 1: {10, 0}} {
		m, err := weights.Informed(gamma).Build(10, 6, 1, "feedback")
		if err != nil {
			t.Fatal(err)
		}
		var got [2]int
		units := map[int]bool{}
		for _, e := range m.Entries() {
			if e.Value != 0 {
				got[e.Col/3]++
				units[e.Row] = true
			}
		}
		if got != want || len(units) != want[0]+want[1] {
			t.Errorf("with gamma %v, %d units have %v weights, want %v", gamma, len(units), got, want)
		}
	}
	if weights.Informed(1.1).Check(10, 6) == nil || weights.Informed(0.5).Check(10, 5) == nil {
		t.Error("a gamma above 1 or an odd width is taken")
	}
}
