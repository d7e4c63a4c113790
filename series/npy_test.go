package series_test

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/echodag/echodag/series"
)

// npyFile builds a version 1 file by hand, apart from the library that reads it.
func npyFile[T any](descr, fortran, shape string, values ...T) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	file, _ = binary.Append(append(file, header...), order, values)
	return string(file)
}

var arrays = map[string]string{
	npyFile[float64]("<f8", "False", "2, 3", 1, 2, 3, 4, 5, 6.5): ": 1 2 3; 4 5 6.5",
	npyFile[float64](">f8", "True", "2, 3", 1, 2, 3, 4, 5, 6.5):  ": 1 3 5; 2 4 6.5",
	npyFile[float32]("<f4", "False", "2,", 1, -2.5):              ": 1; -2.5",
	npyFile[uint16](">f2", "False", "3,", 0x3c00, 0xc100, 1):     ": 1; -2.5; 5.960464477539063e-08",
	npyFile[int8]("|i1", "False", "1,", -3):                      ": -3",
	npyFile[int16](">i2", "False", "1,", -300):                   ": -300",
	npyFile[int32]("<i4", "False", "1,", -70000):                 ": -70000",
	npyFile[int64]("<i8", "False", "1, 1", -5e9):                 ": -5e+09",
	npyFile[uint8]("|u1", "False", "1,", 255):                    ": 255",
	npyFile[uint16]("<u2", "False", "1,", 65535):                 ": 65535",
	npyFile[uint32]("<u4", "False", "1,", 4e9):                   ": 4e+09",
	npyFile[uint64]("<u8", "False", "1,", 1e19):                  ": 1e+19",
	npyFile("|b1", "False", "2,", true, false):                   ": 1; 0",
}

func TestReadNPY(t *testing.T) {
	for file, want := range arrays {
		if got := summary(read(t, file)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		for n := len("\x93NUMPY"); n < len(file); n++ {
			if _, err := series.Read(strings.NewReader(file[:n])); err == nil {
				t.Errorf("read %q, which is cut short", file[:n])
			}
		}
	}
	gap := npyFile("<f8", "False", "2, 2", 1, 2, math.NaN(), 4)
	if got := summary(read(t, gap, series.Columns("2"))); got != ": 2; 4" {
		t.Errorf("second column: got %q", got)
	}
}

var pair = npyFile[int8]("|i1", "False", "2,", 1, 2)

// npzFile packs arrays, each after its name.
func npzFile(members ...string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for i := 0; i < len(members); i += 2 {
		w, _ := archive.Create(members[i] + ".npy")
		_, _ = io.WriteString(w, members[i+1])
	}
	_ = archive.Close()
	return file.String()
}

func TestNPZ(t *testing.T) {
	square, one := npyFile[int8]("|i1", "True", "2, 2", 3, 4, 5, 6), npyFile("<f8", "False", "1,", 7.0)
	var huge strings.Builder
	archive := zip.NewWriter(&huge)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "a.npy", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	_ = archive.Close()
	for _, c := range []struct {
		file, want string // a summary or part of an error
		opt        series.Option
	}{
		{npzFile("arr_0", square), ": 3 5; 4 6", nil},
		{npzFile("arr_0", square), ": 5; 6", series.Columns("2")},
		{npzFile("a", pair, "data", square), ": 3 5; 4 6", series.ColumnsIfNamed("x", "y")},
		{npzFile("a", pair, "b", square), ": 3 5 1; 4 6 2", series.Columns("B", "a")},
		{npzFile("a", pair, "b", square), "a: 1; 2", series.ColumnsIfNamed("a")},
		{npzFile("a", pair, "b", square), `arrays "a", "b": choose among them with --columns`, nil},
		{npzFile("a", pair, "b", square), `no column "c"`, series.Columns("c")},
		{npzFile("a", pair, "b", one), `"b" has 1 rows`, series.Columns("a", "b")},
		{npzFile("a", "text"), `"a.npy": the NPY header is damaged`, nil},
		{huge.String(), "unpack to more than", nil},
	} {
		table, err := series.Read(strings.NewReader(c.file), c.opt)
		if err != nil {
			wantError(t, err, c.want)
		} else if got := summary(table); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRefuseNPY(t *testing.T) {
	for file, want := range map[string]string{
		npyFile("<f8", "False", "2, 2", 1, 2, math.NaN(), 4):     "row 2, column 1: NaN",
		npyFile[uint16]("<f2", "False", "1,", 0x7c00):            "row 1, column 1",
		npyFile("<f8", "False", "1000000000000,", 1.0):           "promises",
		npyFile("<f8", "False", "2305843009213693953, 1", 1.0):   "promises",
		npyFile("<f8", "False", "1,", 1.0, 2.0):                  "promises",
		npyFile("<f8", "False", "-1, -1", 1.0):                   "empty",
		npyFile("<f8", "False", "1, 1, 1", 1.0):                  "3 dimensions",
		npyFile("<f8", "False", "", 1.0):                         "0 dimensions",
		npyFile("<c8", "False", "1,", 1.0):                       "element type",
		npyFile("|O", "False", "1,", 1.0):                        "element type",
		"\x93NUMPY\x02\x00\xff\xff\xff\xff{}":                    "damaged",
		"\x93NUMPY\x01\x00\x04\x00{no newline ends this header}": "damaged",
	} {
		if _, err := series.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
