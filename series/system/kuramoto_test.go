package system_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/series/system"
)

// field returns the raw rows of the Kuramoto-Sivashinsky equation.
func field(t *testing.T, rows int, opts ...system.Option) *mat.Dense {
	t.Helper()
	m, err := system.KuramotoSivashinsky(rows, append(opts, system.Raw())...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestKuramotoSivashinskySolvesItsEquation(t *testing.T) {
	const length, dt = 22.0, 1e-3
	for _, n := range []int{256, 243} {
		grid := []system.Option{system.Length(length), system.Points(n)}
		settled := field(t, 1, append(grid, system.Discard(400))...).RawRowView(0)
		m := field(t, 3, append(grid, system.Start(settled...), system.Step(dt), system.Discard(100))...)
		dx, largest := length/float64(n), 0.0
		for j := range n {
			u := func(by int) float64 { return m.At(1, (j+by+n)%n) }
			want := -u(0)*(u(1)-u(-1))/(2*dx) - (u(1)-2*u(0)+u(-1))/(dx*dx) - (u(2)-4*u(1)+6*u(0)-4*u(-1)+u(-2))/(dx*dx*dx*dx)
			// The differences in space are right to about dx².
			if got := (m.At(2, j) - m.At(0, j)) / (2 * dt); !(math.Abs(got-want) < 2*dx*dx) {
				t.Fatalf("point %d of %d has the slope %v, want %v", j, n, got, want)
			}
			largest = max(largest, math.Abs(want))
		}
		if largest < 0.1 {
			t.Errorf("the field of %d points hardly moves: %v", n, largest)
		}
	}
}

func TestKuramotoSivashinskyConvergesAtFourthOrder(t *testing.T) {
	from := system.Start(field(t, 1).RawRowView(0)...)
	after := func(substeps int) []float64 {
		return field(t, 1, from, system.Discard(0), system.Step(1), system.Substeps(substeps)).RawRowView(0)
	}
	exact := after(1024)
	if order := math.Log2(floats.Distance(after(64), exact, 2) / floats.Distance(after(128), exact, 2)); !(order > 3.5) {
		t.Errorf("the order is %v", order)
	}
}

func TestKuramotoSivashinskyStaysOnItsAttractor(t *testing.T) {
	rows := 16000
	if testing.Short() {
		rows = 4000
	}
	m := field(t, rows, system.Seed(3))
	mean, std := stat.MeanStdDev(m.RawMatrix().Data[(rows-2000)*128:], nil)
	if drift := mean - stat.Mean(m.RawRowView(0), nil); !(math.Abs(drift) < 1e-12 && math.Abs(std-1.3) < 0.1) {
		t.Errorf("the mean drifts by %v, and the deviation is %v", drift, std)
	}

	// The exponent is the mean growth of the distance to a neighbouring orbit.
	const leg, gap = 200, 1e-8
	near, rate := field(t, 1, system.Seed(4)).RawRowView(0), 0.0
	legs := min(rows/leg-1, 60)
	for i := range legs {
		here := m.RawRowView(i * leg)
		floats.Sub(near, here)
		floats.AddScaledTo(near, here, gap/floats.Norm(near, 2), near)
		near = field(t, 1, system.Start(near...), system.Discard(leg-1)).RawRowView(0)
		rate += math.Log(floats.Distance(near, m.RawRowView((i+1)*leg), 2)/gap) / (float64(legs) * leg * system.KuramotoSivashinskyStep)
	}
	if !(math.Abs(rate-system.KuramotoSivashinskyLyapunov) < 0.025) {
		t.Errorf("measured the exponent %v", rate)
	}
}

func TestKuramotoSivashinskyIsStandardizedAsAWhole(t *testing.T) {
	got, err := system.KuramotoSivashinsky(20)
	if err != nil {
		t.Fatal(err)
	}
	want := field(t, 20).RawMatrix().Data
	mean, std := stat.PopMeanStdDev(want, nil)
	floats.AddConst(-mean, want)
	floats.Scale(1/std, want)
	if !floats.EqualApprox(got.RawMatrix().Data, want, 1e-13) {
		t.Error("the points do not share their mean and deviation")
	}
}
