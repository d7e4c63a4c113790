package series_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echodag/echodag/series"
)

func TestReadFileNamesThePath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "empty.csv")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := series.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func realData(t *testing.T) string {
	dir := os.Getenv("ECHODAG_DATA")
	if dir == "" {
		t.Skip("ECHODAG_DATA does not name a folder with the real series")
	}
	return dir
}

func TestBikeHours(t *testing.T) {
	table, err := series.ReadFile(filepath.Join(realData(t), "bike-hour-2011.csv"), series.RegularTimes(), series.Columns("hr", "cnt"))
	if err != nil {
		t.Fatal(err)
	}
	if len(table.Time.Dates) != 365*24 || len(table.Missing.Rows) != 115 || table.Notes != nil {
		t.Errorf("%d hours, %v, notes %v", len(table.Time.Dates), table.Missing, table.Notes)
	}
	for i, date := range table.Time.Dates {
		if hour := table.Values.At(i, 0); date.Hour() != i%24 || !math.IsNaN(hour) && hour != float64(i%24) {
			t.Fatalf("row %d has the time %v and the hour %v", i, date, hour)
		}
	}
}

// TestRealSeries reads public files that may not be redistributed. Each
// checksum, Σ row number × last column, comes from Python's standard library.
func TestRealSeries(t *testing.T) {
	dir := realData(t)
	for _, c := range []struct {
		file, next string
		rows, cols int
		checksum   float64
	}{
		{"airline-passengers.csv", "1961-01", 144, 1, 3587478},
		{"monthly-sunspots.csv", "1984-01", 2820, 1, 219531599.9},
		{"taylor.csv", "", 4032, 1, 238947320062},
		{"bike-hour-2011.csv", "2012-01-01 00:00", 8645, 14, 5887963870},
		{"santafe_laser.npy", "", 10093, 1, 3046936335},
	} {
		t.Run(c.file, func(t *testing.T) {
			table, err := series.ReadFile(filepath.Join(dir, c.file))
			if err != nil {
				t.Fatal(err)
			}
			rows, cols := table.Values.Dims()
			var checksum float64
			for i := range rows {
				checksum += float64(i+1) * table.Values.At(i, cols-1)
			}
			if rows != c.rows || cols != c.cols || math.Abs(checksum-c.checksum) > 1e-3 {
				t.Errorf("got %d×%d with checksum %v", rows, cols, checksum)
			}
			var label string
			if next, err := table.Time.Continue(1); err == nil {
				label = next.Labels[0]
			}
			if label != c.next {
				t.Errorf("continued as %q, want %q", label, c.next)
			}
		})
	}
}
