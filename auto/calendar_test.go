package auto

import (
	"slices"
	"testing"
)

func TestCalendarJoinsTheSeasonsThatWereFound(t *testing.T) {
	for _, c := range []struct{ calendar, found, want []int }{
		{[]int{12}, nil, []int{12}},
		{[]int{12}, []int{6}, []int{12}},
		{[]int{12}, []int{12, 48}, []int{12, 48}},
		{[]int{12}, []int{7}, []int{7}},
		{[]int{7, 365}, []int{7, 362}, []int{7, 365}},
		{[]int{24, 600}, []int{24}, []int{24}},
	} {
		if got := (&options{calendar: c.calendar}).withCalendar(c.found, 1000); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
