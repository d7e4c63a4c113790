package series_test

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

func ExampleReadSequences() {
	const file = "id,time,x,label\na,0,0.5,up\na,1,0.7,up\na,2,0.9,up\nb,0,0.4,down\nb,1,0.1,down\n"
	q, err := series.ReadSequences(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	for k, values := range q.Values {
		fmt.Println(q.IDs[k], q.Labels[k], mat.Col(nil, 0, values))
	}
	// Output:
	// a up [0.5 0.7 0.9]
	// b down [0.4 0.1]
}

// outline prints the labels and then the sequences.
func outline(q *series.Sequences) string {
	text := fmt.Sprintf("%q", q.Labels)
	for _, m := range q.Values {
		text += " |" + summary(&series.Table{Values: mat.DenseCopyOf(m)})[1:]
	}
	return text
}

const (
	tsHeader = "# Made up\n@problemName Two\n@dimensions 2\n@classLabel true Up 01\n@data\n"
	twoCases = " | 1.5 4; 7 5; 3 9 | 8 2"
	upAnd01  = `["Up" "01"]` + twoCases
)

var sequenceFiles = []struct {
	text, want string // want is an outline or part of an error
	opts       options
}{
	{text: tsHeader + "1.5,7,3:4,5,9:Up\n8:2:01\n", want: upAnd01},
	{text: "\ufeff% x\r\n@CLASSLABEL\tTRUE up 01\r\n@DATA\r\n\r\n1.5, 7, 3 : 4,5,9 : Up\r\n8,?:2,NaN:01", want: upAnd01},
	{text: tsHeader + "1.5,7,3:4,5,9\n8:2:?\n", want: "[]" + twoCases},
	{text: "@classLabel false\n@data\n1.5,7,3:4,5,9\n8:2\n", want: "[]" + twoCases},
	{text: tsHeader + "1,?,3:4,5,6:Up\n", want: `["Up"] | 1; NaN; 3`, opts: options{series.AllowMissing(), series.Columns("1")}},
	{text: tsHeader + "1,?,3:4,5,6:Up\n", want: `row 6, dimension 1, sample 2: "?" is a missing`},
	{text: tsHeader + "1,2:4,x:Up\n", want: `row 6, dimension 2, sample 2: "x" is not a number`},
	{text: tsHeader + "1,2:4:Up\n", want: "dimension 2 has 1 samples"},
	{text: tsHeader + "1:2:3:Up\n", want: "3 dimensions instead of 2"},
	{text: tsHeader + "1:2:Down\n", want: `"Down" is not among`},
	{text: tsHeader + "?:?:Up\n", want: "no values"},
	{text: tsHeader, want: "no sequences"},
	{text: "@timeStamps true\n@data\n(0,1)\n", want: "time stamps"},

	{text: "id,x,y,label\n7,1.5,4,Up\n7,7,5,Up\n7,3,9,Up\n2,8,2,01\n", want: upAnd01},
	{text: "Trial\n\nCLASS;Series ID;x;y\nUp;a;1,5;4\n01;b;8;2\n;a;7;5\n;a;3;9\n", want: upAnd01},
	{text: ",id,t,x,y,label\n0,a,2,3,9,Up\n1,a,1,7,5,Up\n2,a,0,1.5,4,Up\n3,b,0,8,2,01\n", want: upAnd01},
	{text: "id,d,x,y\na,2024-01,1.5,4\na,2024-02,7,5\na,2024-03,3,9\nb,2023-01,8,2\n", want: "[]" + twoCases},
	{text: "id,k,x\na,1,5\na,2,4\na,3,7\nb,1,5\nb,2,9\nb,3,7\n", want: "[] | 5; 4; 7 | 5; 9; 7"},
	{text: "id,T,x\na,20,5\na,23,4\na,21,7\n", want: "[] | 20 5; 23 4; 21 7"},
	{text: "who,x,y,kind\na,1.5,4,Up\na,7,5,Up\na,3,9,Up\nb,8,2,01\n", want: upAnd01, opts: options{series.IDColumn("WHO"), series.LabelColumn("kind")}},
	{text: "id,x\na,1\n", want: "[] | 1", opts: options{series.LabelColumn("kind")}},
	{text: "id,x,label\na,1,NA\nb,2,None\n", want: `["NA" "None"] | 1 | 2`},
	{text: "x,label\n1,a\n", want: "name it with --id"},
	{text: "id,case,x\n1,1,5\n", want: "could both be the id"},
	{text: "id,x\na,1\n,2\n", want: `row 3, column "id": the id is missing`},
	{text: "id,x,label\na,1,u\na,2,v\n", want: `row 3, column "label": sequence "a" has both`},
	{text: "id,time,x\na,0,1\na,0,2\n", want: `row 3, column "time": the time "0" repeats`},
	{text: "id,time,x\na,0,1\na,2,2\na,1,2\na,3,2\n", want: `row 4, column "time": "1" is out of order`},
	{text: "id,x,label\na,1,5\n", want: "cannot also be values", opts: options{series.Columns("label")}},
}

func TestReadSequences(t *testing.T) {
	for _, c := range sequenceFiles {
		q, err := series.ReadSequences(strings.NewReader(c.text), c.opts...)
		if c.want[0] != '[' {
			wantError(t, err, c.want)
		} else if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := outline(q); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestJapaneseVowels(t *testing.T) {
	for file, want := range map[string][2]int{"JapaneseVowels_TRAIN.ts": {270, 4274}, "JapaneseVowels_TEST.ts": {370, 5687}} {
		q, err := series.ReadSequencesFile(filepath.Join(realData(t), file))
		if err != nil {
			t.Fatal(err)
		}
		samples := 0
		for _, m := range q.Values {
			rows, cols := m.Dims()
			samples += rows * cols
		}
		if classes := slices.Compact(q.Labels); len(q.Values) != want[0] || samples != 12*want[1] || len(classes) != 9 {
			t.Errorf("%s: %d sequences, %d values, classes %v", file, len(q.Values), samples, classes)
		}
	}
}

// FuzzReadSequences checks that whatever is read is a batch of one width, with
// every NaN counted.
func FuzzReadSequences(f *testing.F) {
	for _, c := range sequenceFiles {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		q, err := series.ReadSequences(bytes.NewReader(file), series.AllowMissing())
		if err != nil {
			return
		}
		if n := len(q.Values); n == 0 || len(q.IDs) != n || q.Labels != nil && len(q.Labels) != n {
			t.Fatalf("%d sequences, ids %q, labels %q", n, q.IDs, q.Labels)
		}
		_, width := q.Values[0].Dims()
		nan := 0
		for _, m := range q.Values {
			for row := range series.Rows(mat.DenseCopyOf(m)) {
				if len(row) != width {
					t.Fatalf("widths %d and %d", width, len(row))
				}
				nan += len(row) - len(slices.DeleteFunc(row, math.IsNaN))
			}
		}
		if nan != q.Missing.Values {
			t.Fatalf("%d NaN, but %v", nan, q.Missing)
		}
	})
}
