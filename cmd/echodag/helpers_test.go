package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/series"
)

// Graph files. All forget their start within the washout.
const (
	plainGraph = `{"washout": 20, "inputs": [{"name": "u", "width": 1}],
		"nodes": [{"name": "h", "kind": "esn", "in": ["u"], "units": 30},
		          {"name": "y", "kind": "ridge", "in": ["h"], "width": 1}],
		"outputs": ["y"]}`

	// Its readout is linear in the series and the driver.
	drivenGraph = `{"washout": 0, "inputs": [{"name": "u", "width": 1}, {"name": "d", "width": 2}],
		"nodes": [{"name": "f", "kind": "concatenate", "in": ["u", "d"]},
		          {"name": "y", "kind": "ridge", "in": ["f"], "width": 1, "alpha": 1e-10}],
		"outputs": ["y"]}`

	// It needs no fit.
	cellGraph = `{"inputs": [{"name": "u", "width": 1}],
		"nodes": [{"name": "h", "kind": "esn", "in": ["u"], "units": 2}], "outputs": ["h"]}`

	// It learns a growth that a forecast keeps up.
	linearGraph = `{"washout": 0, "inputs": [{"name": "u", "width": 1}],
		"nodes": [{"name": "y", "kind": "ridge", "in": ["u"], "width": 1}], "outputs": ["y"]}`
)

// inFolder moves the test to a new folder with the given files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		writeFile(t, name, content)
	}
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// A column gives the value of each row.
type column func(row int) float64

func sine(row int) float64 { return 10 + 3*math.Sin(2*math.Pi*float64(row)/17.3) }

func noise(stream uint64) column {
	return func(row int) float64 { return rand.New(rand.NewPCG(stream, uint64(row))).NormFloat64() }
}

// driven is the series that drivenGraph can learn: its next row follows from
// this row of noise(1) and noise(2).
func driven(row int) float64 { return 2*noise(1)(row-1) - noise(2)(row-1) }

func year(row int) float64 { return float64(1800 + row) }

// csvOf returns the rows [from, to) under a header, if that is not empty.
func csvOf(header string, from, to int, columns ...column) string {
	var lines []string
	if header != "" {
		lines = append(lines, header)
	}
	for row := from; row < to; row++ {
		var cells []string
		for _, c := range columns {
			cells = append(cells, fmt.Sprint(c(row)))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "\n") + "\n"
}

type outcome struct {
	code           int
	stdout, stderr string
}

// try runs a command line whose words have no spaces.
func try(t *testing.T, line, stdin string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// succeed returns the standard output of a command that must succeed.
func succeed(t *testing.T, line string) string {
	t.Helper()
	o := try(t, line, "")
	if o.code != exitSuccess {
		t.Fatalf("%s: exit %d: %s", line, o.code, o.stderr)
	}
	return o.stdout
}

func parse(t *testing.T, content string) *series.Table {
	t.Helper()
	table, err := series.Read(strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func wantHeader(t *testing.T, content, want string) {
	t.Helper()
	if got, _, _ := strings.Cut(content, "\n"); got != want {
		t.Errorf("the header is %q, want %q", got, want)
	}
}

// wantRows compares a result with the rows [from, to) of columns.
func wantRows(t *testing.T, content string, from, to int, tolerance float64, columns ...column) {
	t.Helper()
	got := parse(t, content).Values
	if rows, cols := got.Dims(); rows != to-from || cols != len(columns) {
		t.Fatalf("the result is %d×%d, want %d×%d", rows, cols, to-from, len(columns))
	}
	for i := range to - from {
		for j, c := range columns {
			if want := c(from + i); !(math.Abs(got.At(i, j)-want) <= tolerance) {
				t.Fatalf("row %d, column %d is %v, want %v", i, j, got.At(i, j), want)
			}
		}
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(text, part) }); i >= 0 {
		t.Errorf("%q is missing from:\n%s", parts[i], text)
	}
}
