package auto

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series"
)

func someNetworks() []network {
	small := cell{20, 0.5, 0.7, 0.5}
	return []network{
		{wiring{Steps: 5}, 6, 1, 1, cell{}},
		{wiring{Steps: 5, Level: 4}, 6, 1, 1, small},
		{wiring{Steps: 5, Level: 4, Joint: true}, 3, 1, 1, small},
		{wiring{}, 6, 1, 1, small},
		{wiring{Joint: true}, 2, 3, 1, cell{}},
	}
}

func twoWaves(rows int) frame {
	data := simulate(rows, 1,
		func(t, noise float64) float64 { return wave(t, 9.3) + noise/1000 },
		func(t, noise float64) float64 { return wave(t, 4.1) + noise/1000 })
	return frame{y: columnsOf(data, 0, rows)}
}

// The search forecasts from features and the α path, and a member from a model.
func TestValidationMeasuresWhatAMemberDoes(t *testing.T) {
	f, origins, o := twoWaves(160), []int{120, 131, 150}, new(options)
	f.drivers = columnsOf(simulate(160, 2, walk()), 0, 160)
	identity := []scale{{Power: 1, Std: 1}, {Power: 1, Std: 1}}
	for _, n := range someNetworks() {
		n = n.settled()
		variants, err := n.variants(t.Context(), f, origins, 5, o)
		modeltest.Check(t, err)
		v := variants[min(1, len(variants)-1)]
		m := member{Scales: identity, Wiring: &n.wiring}
		m.model, err = n.fit(t.Context(), f.before(origins[0]), v.tuning, o)
		modeltest.Check(t, err)
		for i, origin := range origins {
			got, err := m.forecast(t.Context(), f.before(origin), []int{origin}, 5)
			modeltest.Check(t, err)
			for j := range got {
				if !floats.EqualApprox(got[j][0], v.paths[j][i], 1e-5) {
					t.Errorf("%v: column %d from %d is %v, and was validated as %v", n, j, origin, got[j][0], v.paths[j][i])
				}
			}
		}
	}
}

func TestValidationDoesNotSeeTheFuture(t *testing.T) {
	origins := []int{120, 140}
	for _, n := range someNetworks() {
		var got [2][]variant
		for k := range got {
			f := twoWaves(160)
			f.y[0][118], f.y[0][119], f.y[1][120] = math.NaN(), math.NaN(), float64(k)
			var err error
			got[k], err = n.settled().variants(t.Context(), f, origins, 5, new(options))
			modeltest.Check(t, err)
		}
		for i, v := range got[0] {
			if other := got[1][i].paths[1]; !slices.Equal(v.paths[1][0], other[0]) {
				t.Errorf("%v: row 120 changes its own forecast from %v to %v", n, v.paths[1][0], other[0])
			}
		}
	}
}

func TestNetworksGoOnPastTheirSteps(t *testing.T) {
	data := twoWaves(200).y.dense()
	for _, n := range someNetworks()[:4] {
		f := alone(t, rowsOf(data, 0, 170), shape{cols: 2}.candidateOf(n, standard), 1e-4)
		if got := errorOn(t, mustForecast(t, f, 23), data, 170); !(got < 0.02) {
			t.Errorf("%v: the error is %.3g", n, got)
		}
	}
}

func TestMissingTargetsAndGapsHaveNoWeight(t *testing.T) {
	y := make([]float64, 100)
	y[10] = math.NaN()
	copy(y[40:], slices.Repeat([]float64{math.NaN()}, series.LongestGap+1))
	w := wiring{Steps: 2, Span: 3, Warm: 3}
	examples, err := w.examples(frame{y: columns{y}}, 90, 0, 0)
	modeltest.Check(t, err)
	for row, weight := range examples[0].Weights[w.Warm:] {
		if want := row >= 3 && row < 38 && row != 8 && row != 9 || row >= 68 && row < 88; want != (weight == 1) {
			t.Errorf("row %d has the weight %v", row, weight)
		}
	}
}
