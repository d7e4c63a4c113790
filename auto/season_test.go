package auto

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func seasonsOf(rows int, seed uint64, of func(t, noise float64) float64) []int {
	y := columnsOf(simulate(rows, seed, of), 0, rows)[0]
	return findSeasons(columns{standardScale(y, 1).apply(y, nil)})
}

func TestFindSeasons(t *testing.T) {
	for name, c := range map[string]struct {
		rows int
		of   func(t, noise float64) float64
		want []int
	}{
		"with a trend":   {60, monthly, []int{12}},
		"growing":        {120, func(t, e float64) float64 { return (20+t)*wave(t, 12) + e }, []int{12}},
		"harmonic":       {120, func(t, e float64) float64 { return 3*wave(t, 12) + 5*wave(t, 6) + e }, []int{12}},
		"long and noisy": {3000, func(t, e float64) float64 { return 2*wave(t, 365) + e }, []int{365}},
		"one peak":       {96, func(t, e float64) float64 { return 50*math.Floor(math.Mod(t, 12)/11) + e }, []int{12}},
		"day and week":   {1200, func(t, e float64) float64 { return 5*wave(t, 24)*(1+math.Floor(math.Mod(t, 168)/120)) + e }, []int{24, 168}},
	} {
		if got := seasonsOf(c.rows, 1, c.of); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %v, want %v", name, got, c.want)
		}
	}
}

func TestChanceRarelyHasASeason(t *testing.T) {
	found := 0
	for seed := range uint64(50) {
		found += len(seasonsOf(200, seed, walk())) + len(seasonsOf(200, seed, func(_, noise float64) float64 { return noise }))
	}
	if found > 3 {
		t.Errorf("found %d seasons in 100 series", found)
	}
}

// The oracle is the textbook's form of the damped trend with an additive season.
func TestSmootherIsHoltWinters(t *testing.T) {
	z := columnsOf(simulate(60, 1, monthly), 0, 60)[0]
	s := smoother{Level: 0.3, Trend: 0.2, Damping: 0.9, Seasons: []float64{0.4}}
	first := s.start(outlineOf(z, []int{12}))
	level, trend, season := first.level, first.trend, first.profiles[0]
	for t, v := range z {
		next := 0.3*(v-season[t]) + 0.7*(level+0.9*trend)
		level, trend, season = next, 0.2*(next-level)+0.8*0.9*trend, append(season, 0.4*(v-next)+0.6*season[t])
	}
	want := make([]float64, 15)
	for h := range want {
		level += math.Pow(0.9, float64(h+1)) * trend
		want[h] = level + season[60+h%12]
	}
	if got := s.forecast(z, []int{12}, []int{60}, 15)[0]; !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRepeatSkipsMissingValues(t *testing.T) {
	nan := math.NaN()
	if got, want := repeat([]float64{1, nan, 3, 4, nan, nan}, 3, 4), []float64{4, 4, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
