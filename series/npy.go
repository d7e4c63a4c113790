package series

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"
)

var (
	errNPYHeader = errors.New("the NPY header is damaged or cut short")

	// npyType captures the code and the size in bytes of a simple element type.
	npyType = regexp.MustCompile(`^'[<>|=]?([a-z](\d))'$`)

	npyReaders = map[string]func(*npy.Reader) ([]float64, error){
		"i1": readAs[int8], "i2": readAs[int16], "i4": readAs[int32], "i8": readAs[int64],
		"u1": readAs[uint8], "u2": readAs[uint16], "u4": readAs[uint32], "u8": readAs[uint64],
		"f2": readHalves, "f4": readAs[float32], "f8": readAs[float64], "b1": readBools,
	}
)

func readNPY(data []byte, s settings) (*Table, error) {
	all, err := readArray(data)
	if err != nil {
		return nil, err
	}
	return arrayTable(all, s)
}

func arrayTable(all mat.Matrix, s settings) (*Table, error) {
	rows, cols := all.Dims()
	used, err := s.chooseOrAll(cols)
	if err != nil {
		return nil, err
	}
	t := &Table{Values: mat.NewDense(rows, len(used), nil)}
	for i := range rows {
		for k, j := range used {
			v := all.At(i, j)
			// In a float32 array, a marker such as -999.9 has been rounded.
			absent := math.IsNaN(v) || slices.ContainsFunc(s.missingNumbers, func(m float64) bool { return v == m || v == float64(float32(m)) })
			switch {
			case absent && s.allowMissing:
				v = math.NaN()
				t.Missing.Values++
			case absent || math.IsInf(v, 0):
				return nil, fmt.Errorf("row %d, column %d: %v is a missing or infinite value", i+1, j+1, v)
			}
			t.Values.Set(i, k, v)
		}
	}
	return t, nil
}

// readArray checks the header against the file's size before it allocates.
func readArray(data []byte) (mat.Matrix, error) {
	body := bytes.NewReader(data)
	r, err := openNPY(data, body)
	if err != nil {
		return nil, err
	}
	descr := r.Header.Descr
	code := npyType.FindStringSubmatch(descr.Type)
	if code == nil || npyReaders[code[1]] == nil {
		return nil, fmt.Errorf("the array has the element type %s: save it as real numbers, such as float64", quote(descr.Type))
	}
	if n := len(descr.Shape); n != 1 && n != 2 {
		return nil, fmt.Errorf("the array has %d dimensions, but a series has 1 or 2: time by columns", n)
	}
	rows, cols := descr.Shape[0], 1
	if len(descr.Shape) == 2 {
		cols = descr.Shape[1]
	}
	if rows < 1 || cols < 1 {
		return nil, fmt.Errorf("the array is empty: its shape is %d×%d", rows, cols)
	}
	size, _ := strconv.Atoi(code[2])
	if rows > body.Len()/size/cols || rows*cols*size != body.Len() {
		return nil, fmt.Errorf("the header promises %d×%d values of %d bytes, but %d bytes follow it", rows, cols, size, body.Len())
	}
	values, err := npyReaders[code[1]](r)
	if err != nil {
		return nil, err
	}
	if descr.Fortran {
		return mat.NewDense(cols, rows, values).T(), nil
	}
	return mat.NewDense(rows, cols, values), nil
}

// openNPY reads the header of data from body. npyio allocates whatever length
// the header claims for itself, and panics on some malformed ones.
func openNPY(data []byte, body *bytes.Reader) (r *npy.Reader, err error) {
	const versionAt, lengthAt, textAt = 6, 8, 12
	if len(data) < textAt || data[versionAt] == 2 && int64(binary.LittleEndian.Uint32(data[lengthAt:])) > int64(len(data)) {
		return nil, errNPYHeader
	}
	defer func() {
		if recover() != nil {
			r, err = nil, errNPYHeader
		}
	}()
	if r, err = npy.NewReader(body); err != nil {
		return nil, fmt.Errorf("cannot read the NPY header: %w", err)
	}
	return r, nil
}

func readAs[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](r *npy.Reader) ([]float64, error) {
	var raw []T
	if err := r.Read(&raw); err != nil {
		return nil, err
	}
	values := make([]float64, len(raw))
	for i, v := range raw {
		values[i] = float64(v)
	}
	return values, nil
}

func readBools(r *npy.Reader) ([]float64, error) {
	r.Header.Descr.Type = "'|u1'"
	return readAs[uint8](r)
}

// readHalves decodes float16 from its bits, since npyio reads no slices of it.
func readHalves(r *npy.Reader) ([]float64, error) {
	r.Header.Descr.Type = strings.Replace(r.Header.Descr.Type, "f", "u", 1)
	values, err := readAs[uint16](r)
	for i, v := range values {
		bits := int(v)
		exponent, fraction := bits>>10&31, float64(bits&1023)
		switch exponent {
		case 0:
			v = math.Ldexp(fraction, -24)
		case 31:
			if v = math.Inf(1); fraction != 0 {
				v = math.NaN()
			}
		default:
			v = math.Ldexp(1024+fraction, exponent-25)
		}
		values[i] = math.Copysign(v, float64(-(bits >> 15)))
	}
	return values, err
}
