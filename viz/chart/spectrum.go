package chart

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/vg/draw"

	"github.com/echodag/echodag/internal/safely"
)

// maxOrder bounds the eigenvalue problem, which takes cubic time and cannot be
// cancelled.
const maxOrder = 2000

// A Spectrum shows the eigenvalues of a matrix with the unit circle.
type Spectrum struct {
	// Matrix is square and finite, with at most 2000 rows.
	Matrix mat.Matrix
}

func (s Spectrum) figure() (figure, error) {
	values, err := s.eigenvalues()
	if err != nil {
		return figure{}, err
	}
	circle := line{colour: dark, width: pixel}
	for degrees := 0.0; degrees <= 360; degrees += 2 {
		y, x := math.Sincos(degrees * math.Pi / 180)
		circle.x, circle.y = append(circle.x, x), append(circle.y, y)
	}
	points, radius := line{colour: orange, width: 1.75 * pixel, dots: true}, 0.0
	for _, v := range values {
		points.x, points.y = append(points.x, real(v)), append(points.y, imag(v))
		radius = max(radius, cmplx.Abs(v))
	}
	p := newPanel()
	p.Add(circle, points)
	p.Title.Text = fmt.Sprintf("spectral radius %.4g", radius)
	p.X.Label.Text, p.Y.Label.Text = "real part", "imaginary part"
	reach := 1.1 * max(1, radius)
	return figure{520, 520, func(c draw.Canvas) {
		// The longer axis reaches further, to keep the circle round. Its ticks
		// change the room a little, hence a second round.
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -reach, reach, -reach, reach
		for range 2 {
			size := p.DataCanvas(c).Size()
			x, y := reach*max(1, float64(size.X/size.Y)), reach*max(1, float64(size.Y/size.X))
			p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -x, x, -y, y
		}
		p.Draw(c)
	}}, nil
}

func (s Spectrum) eigenvalues() ([]complex128, error) {
	rows, cols := safely.Dims(s.Matrix)
	if rows != cols || rows < 1 || rows > maxOrder {
		return nil, fmt.Errorf("a spectrum needs a square matrix of 1 to %d rows, not %d×%d", maxOrder, rows, cols)
	}
	m := mat.DenseCopyOf(s.Matrix)
	if !drawable(mat.Norm(m, 2)) {
		return nil, errors.New("the matrix is not finite")
	}
	var eigen mat.Eigen
	if !eigen.Factorize(m, mat.EigenNone) {
		return nil, errors.New("the eigenvalues did not converge")
	}
	return eigen.Values(nil), nil
}
