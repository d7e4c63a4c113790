package main

import "testing"

func TestForecastsForFiveLyapunovTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("ten fits of 600 units")
	}
	times, err := validTimes(t.Context(), wire())
	if err != nil {
		t.Fatal(err)
	}
	if median(times) < 5 {
		t.Errorf("the valid prediction times are %.1f", times)
	}
}
