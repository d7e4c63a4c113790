package main

import (
	"path/filepath"
	"testing"
)

func TestASmallFieldIsForecastAndDrawn(t *testing.T) {
	trials, err := experiment{length: 25, points: 32, units: 100, rows: 600, starts: 3, horizon: 100}.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if trials[1].valid < 1 {
		t.Errorf("the median forecast holds for %.2f Lyapunov times", trials[1].valid)
	}
	if testing.Short() {
		return
	}
	dir := t.TempDir()
	if err := trials[1].draw(dir); err != nil {
		t.Fatal(err)
	}
	if pictures, _ := filepath.Glob(filepath.Join(dir, "*.png")); len(pictures) != 3 {
		t.Errorf("the pictures are %q", pictures)
	}
}
