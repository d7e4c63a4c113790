package series_test

import (
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

func sameBits(a, b *mat.Dense) bool {
	return mat.Equal(a, b) && slices.EqualFunc(mat.DenseCopyOf(a).RawMatrix().Data, mat.DenseCopyOf(b).RawMatrix().Data,
		func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := []float64{math.Copysign(0, -1), math.MaxFloat64, 0, math.SmallestNonzeroFloat64, 1.234, 0}
	for len(data) < 3000 {
		data = append(data, random.NormFloat64()*math.Pow(10, 20*random.NormFloat64()))
	}
	values := mat.NewDense(1000, 3, data).Slice(0, 1000, 0, 2).(*mat.Dense)
	for name, start := range map[string]string{"t.csv": "x1,x2\n-0,", "t.NPY": "\x93NUMPY"} {
		path := filepath.Join(t.TempDir(), name)
		if err := (&series.Table{Values: values}).WriteFile(path); err != nil {
			t.Fatal(err)
		}
		if file, _ := os.ReadFile(path); !strings.HasPrefix(string(file), start) {
			t.Errorf("%s starts with %.12q", name, file)
		}
		if back, err := series.ReadFile(path); err != nil || !sameBits(back.Values, values) {
			t.Errorf("%s did not read back: %v", name, err)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{"=1+1", "+a", "-a", "@a", "'=a", "'a", "# a", "7", "NA", "2024-01", "a,\"b\"", "a;b"}
	table := &series.Table{
		Names:  names,
		Values: mat.NewDense(1, len(names), nil),
		Time:   &series.Times{Name: "\t=t", Labels: []string{"=now()"}},
	}
	var file strings.Builder
	if err := table.WriteCSV(&file); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range slices.Concat(records...) {
		if strings.ContainsAny(cell[:1], "=+-@\t\r") {
			t.Errorf("a spreadsheet would run %q", cell)
		}
	}
	if got := read(t, file.String(), series.ColumnsIfNamed(names...)).Names; !slices.Equal(got, names) {
		t.Errorf("got %q, want %q", got, names)
	}
}

func TestWriteRefusesBadTables(t *testing.T) {
	one := mat.NewDense(1, 1, nil)
	for i, table := range []*series.Table{
		nil, {}, {Values: &mat.Dense{}}, {Values: one, Names: []string{"a", "b"}}, {Values: one, Time: &series.Times{}},
	} {
		if table.WriteCSV(io.Discard) == nil || table.WriteNPY(io.Discard) == nil {
			t.Errorf("table %d was written", i)
		}
	}
}
