package system_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/echodag/echodag/series/system"
)

type generator func(int, ...system.Option) (*mat.Dense, error)

// columns returns the raw columns of a system from its very first sample.
func columns(t *testing.T, generate generator, rows int, opts ...system.Option) (cols [][]float64) {
	t.Helper()
	m, err := generate(rows, append([]system.Option{system.Raw(), nil}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	for j := range m.RawMatrix().Cols {
		cols = append(cols, mat.Col(nil, j, m))
	}
	return cols
}

func TestRosslerSolvesItsEquations(t *testing.T) {
	const dt = 1e-3
	c := columns(t, system.Rossler, 20000, system.Step(dt))
	x, y, z := c[0], c[1], c[2]
	for i := 1; i < len(x)-1; i++ {
		for j, want := range []float64{-y[i] - z[i], x[i] + 0.2*y[i], 0.2 + z[i]*(x[i]-5.7)} {
			if got := (c[j][i+1] - c[j][i-1]) / (2 * dt); math.Abs(got-want) > 1e-3 {
				t.Fatalf("row %d, column %d has the slope %v, want %v", i, j, got, want)
			}
		}
	}
}

func TestHenon(t *testing.T) {
	c := columns(t, system.Henon, 3, system.Discard(0))
	if !floats.EqualApprox(c[0], []float64{1, -0.4, 1.076}, 1e-15) || !floats.EqualApprox(c[1], []float64{0, 0.3, -0.12}, 1e-15) {
		t.Errorf("got %v", c)
	}
	// The exponent is the mean growth of a tangent vector.
	x := columns(t, system.Henon, 100000)[0]
	a, b, rate := 1.0, 0.0, 0.0
	for _, v := range x {
		a, b = -2.8*v*a+b, 0.3*a
		norm := math.Hypot(a, b)
		a, b, rate = a/norm, b/norm, rate+math.Log(norm)/float64(len(x))
	}
	if math.Abs(rate-system.HenonLyapunov) > 0.005 {
		t.Errorf("measured the exponent %v", rate)
	}
}

func TestMackeyGlassLagsByItsDelay(t *testing.T) {
	for _, c := range []struct{ dt, tau float64 }{{1, 17}, {0.5, 30}, {2, 17}} {
		x := columns(t, system.MackeyGlass, 300, system.Discard(0), system.Step(c.dt), system.Delay(c.tau))[0]
		at := func(i float64) float64 {
			if i < 0 {
				return 1.2
			}
			return x[int(i)]
		}
		for i := range x {
			now := float64(i - 1)
			lagged := (at(now-math.Floor(c.tau/c.dt)) + at(now-math.Ceil(c.tau/c.dt))) / 2
			if want := at(now) + c.dt*(0.2*lagged/(1+math.Pow(lagged, 10))-0.1*at(now)); math.Abs(x[i]-want) > 1e-14 {
				t.Fatalf("%+v: row %d is %v, want %v", c, i, x[i], want)
			}
		}
	}
}

func TestSubstepsThinTheSameOrbit(t *testing.T) {
	fine := columns(t, system.MackeyGlass, 60, system.Discard(0))[0]
	for i, v := range columns(t, system.MackeyGlass, 10, system.Discard(0), system.Step(6), system.Substeps(6))[0] {
		if v != fine[6*i+5] {
			t.Errorf("row %d is %v, want %v", i, v, fine[6*i+5])
		}
	}
}

func TestNARMA(t *testing.T) {
	for _, m := range []int{1, 10} {
		c := columns(t, system.NARMA, 500, system.Discard(0), system.Order(m))
		u, want := c[0], make([]float64, 500)
		for i := m; i < len(u)-1; i++ {
			want[i+1] = 0.3*want[i] + 0.05*want[i]*floats.Sum(want[i-m+1:i+1]) + 1.5*u[i]*u[i-m+1] + 0.1
		}
		if !floats.EqualApprox(c[1], want, 1e-13) || floats.Min(u) < 0 || math.Abs(floats.Max(u)-0.495) > 0.005 {
			t.Errorf("order %d breaks the recurrence, or u is out of range", m)
		}
		if tail := columns(t, system.NARMA, 300, system.Order(m))[1]; !floats.Equal(tail, c[1][200:]) {
			t.Error("the default does not drop 200 rows")
		}
	}
}

func TestSine(t *testing.T) {
	got := columns(t, system.Sine, 4, system.Periods(1), system.Amplitude(2), system.Offset(5), system.Phase(math.Pi/2))[0]
	if !floats.EqualApprox(got, []float64{7, 5, 3, 5}, 1e-14) {
		t.Errorf("got %v", got)
	}
	noise := columns(t, system.Sine, 4000, system.Noise(0.3))[0]
	floats.Sub(noise, columns(t, system.Sine, 4000)[0])
	if std := stat.StdDev(noise, nil); math.Abs(std-0.3) > 0.01 {
		t.Errorf("the noise has the deviation %v", std)
	}
}

func TestSeedAndMinMax(t *testing.T) {
	for i, generate := range []generator{system.Rossler, system.Henon, system.MackeyGlass, system.NARMA} {
		x := columns(t, generate, 50, system.MinMax())[0]
		if math.Abs(floats.Min(x)+1)+math.Abs(floats.Max(x)-1) > 1e-14 {
			t.Errorf("system %d spans %v to %v", i, floats.Min(x), floats.Max(x))
		}
		if floats.Equal(x, columns(t, generate, 50, system.MinMax(), system.Seed(1))[0]) {
			t.Errorf("system %d ignores the seed", i)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		generate generator
		opt      system.Option
		want     string
	}{
		{system.Henon, system.Step(1), `no setting "step"`},
		{system.Lorenz, system.Noise(0), `no setting "noise"`},
		{system.Henon, system.Start(5, 5), "start nearer"},
		{system.MackeyGlass, system.Step(1e-9), "delay"},
		{system.MackeyGlass, system.Delay(math.NaN()), "delay"},
		{system.NARMA, system.Order(0), "order must"},
		{system.NARMA, system.Order(40), "lower order"},
		{system.Lorenz, system.Points(8), `no setting "points"`},
		{system.KuramotoSivashinsky, system.Points(1 << 30), "points must"},
		{system.KuramotoSivashinsky, system.Length(math.NaN()), "length must"},
		{system.KuramotoSivashinsky, system.Length(400), "cannot resolve"},
		{system.KuramotoSivashinsky, system.Start(1, 2), "128 values"},
		{system.KuramotoSivashinsky, system.Step(50), "smaller step"},
		{system.Sine, system.Noise(-1), "noise must"},
		{system.Sine, system.Phase(math.Inf(1)), "finite"},
	} {
		if _, err := c.generate(5, c.opt); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
