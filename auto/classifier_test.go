package auto_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/auto"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/container"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series"
)

// tones returns noisy waves of any phase and of 15 to 29 rows, beside a channel
// of noise. Their label is their period.
func tones(seed uint64, n int, periods ...float64) (sequences []mat.Matrix, labels []string) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for i := range n {
		rows, period, phase := 15+rng.IntN(15), periods[i%len(periods)], rng.Float64()
		m := mat.NewDense(rows, 2, nil)
		for t := range rows {
			m.SetRow(t, []float64{500 + 9*math.Sin(2*math.Pi*(phase+float64(t)/period)) + rng.NormFloat64(), rng.NormFloat64()})
		}
		sequences, labels = append(sequences, m), append(labels, fmt.Sprint(period))
	}
	return sequences, labels
}

func ExampleFitClassifier() {
	ctx := context.Background()
	sequences, labels := tones(1, 30, 4, 7, 12) // matrices of any lengths, and a string for each
	classifier, err := auto.FitClassifier(ctx, sequences, labels)
	if err != nil {
		log.Fatal(err)
	}
	unseen, _ := tones(2, 3, 12, 4, 7)
	result, err := classifier.Classify(ctx, unseen...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Labels)
	// Output: [12 4 7]
}

func classifierOf(t *testing.T, sequences []mat.Matrix, labels []string, opts ...auto.Option) *auto.Classifier {
	t.Helper()
	c, err := auto.FitClassifier(t.Context(), sequences, labels, opts...)
	modeltest.Check(t, err)
	return c
}

func classified(t *testing.T, c *auto.Classifier, sequences ...mat.Matrix) *auto.Classification {
	t.Helper()
	out, err := c.Classify(t.Context(), sequences...)
	modeltest.Check(t, err)
	for row := range series.Rows(out.Probabilities) {
		if !(math.Abs(floats.Sum(row)-1) < 1e-6) {
			t.Fatalf("the probabilities are %v", row)
		}
	}
	return out
}

func mislabelled(got, want []string) (n int) {
	for i := range want {
		if got[i] != want[i] {
			n++
		}
	}
	return n
}

func TestClassifierCopesWithGapsAndRareClasses(t *testing.T) {
	train, labels := tones(1, 24, 4, 9)
	rare, rareLabels := tones(2, 4, 2.5, 2.5, 2.5, 25)
	test, want := tones(3, 30, 4, 9, 2.5)
	for i, m := range slices.Concat(train, test) {
		m.(*mat.Dense).Set(i%15, 0, math.NaN())
		for t := 0; i%5 == 0 && t < m.(*mat.Dense).RawMatrix().Rows; t++ {
			m.(*mat.Dense).Set(t, 1, math.NaN())
		}
	}
	c := classifierOf(t, slices.Concat(train, rare), slices.Concat(labels, rareLabels))
	if r := c.Report(); !slices.Equal(r.Classes, []string{"2.5", "25", "4", "9"}) || !slices.Equal(r.Counts, []int{3, 1, 12, 12}) || r.Errors < 1 {
		t.Errorf("the report is %+v", r)
	}
	if n := mislabelled(classified(t, c, test...).Labels, want); n > 1 {
		t.Errorf("%d errors", n)
	}

	var padded mat.Dense
	padded.Stack(test[0], mat.NewDense(3, 2, slices.Repeat([]float64{math.NaN()}, 6)))
	long := modeltest.Noise(rand.New(rand.NewPCG(1, 1)), 1100, 2)
	odd := []mat.Matrix{long, &padded, mat.NewDense(1, 2, []float64{1e100, math.NaN()}), test[1], long}
	together := classified(t, c, odd...).Probabilities
	for i, alone := range []mat.Matrix{long, test[0], odd[2], test[1]} {
		modeltest.Near(t, "a sequence alone", classified(t, c, alone).Probabilities, together.Slice(i, i+1, 0, 4), 1e-9)
	}
}

// With one row of N(±1, 1), the true probability of the first class is known.
func TestClassifierIsCalibrated(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits 200 sequences")
	}
	rng := rand.New(rand.NewPCG(4, 4))
	var sequences []mat.Matrix
	var labels []string
	for i := range 600 {
		sequences = append(sequences, mat.NewDense(1, 1, []float64{float64(1-i%2*2) + rng.NormFloat64()}))
		labels = append(labels, "ab"[i%2:i%2+1])
	}
	p, miss := classified(t, classifierOf(t, sequences[:200], labels[:200]), sequences[200:]...).Probabilities, 0.0
	for i, m := range sequences[200:] {
		miss += math.Abs(p.At(i, 0)-1/(1+math.Exp(-2*m.At(0, 0)))) / 400
	}
	if !(miss < 0.06) {
		t.Errorf("the probabilities are off by %v on average", miss)
	}
}

func TestClassifierIsUnsureOfLabelsThatMeanNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits 40 sequences")
	}
	sequences, _ := tones(1, 80, 6)
	c := classifierOf(t, sequences[:40], slices.Repeat([]string{"a", "b"}, 20))
	if p := classified(t, c, sequences[40:]...).Probabilities; mat.Max(p) > 0.85 || c.Report().Errors < 10 {
		t.Errorf("a probability of %v, after\n%v", mat.Max(p), c.Report())
	}
}

func classifierFile(t *testing.T, c *auto.Classifier) []byte {
	t.Helper()
	var b bytes.Buffer
	modeltest.Check(t, c.Encode(&b))
	return b.Bytes()
}

func TestClassifierFile(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits three classifiers")
	}
	sequences, labels := tones(1, 6, 4, 9)
	c := classifierOf(t, sequences, labels, auto.Names([]string{"x", "y"}, nil))
	file, want := classifierFile(t, c), classified(t, c, sequences...).Probabilities
	loaded, err := auto.LoadClassifier(bytes.NewReader(file))
	modeltest.Check(t, err)
	if !mat.Equal(classified(t, loaded, sequences...).Probabilities, want) || !reflect.DeepEqual(loaded.Report(), c.Report()) {
		t.Error("the loaded classifier differs")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for seed, same := range []bool{true, false} {
		if mat.Equal(classified(t, classifierOf(t, sequences, labels, auto.Seed(int64(seed))), sequences...).Probabilities, want) != same {
			t.Errorf("seed %d on one thread: want the same bits to be %v", seed, same)
		}
	}
	for old, with := range map[string]string{
		`"channels":2`: `"channels":3`, `"source":"values"`: `"source":"other"`, `"parts":1`: `"parts":2`,
		`"cuts":2`: `"cuts":-2`, `"pools":[`: `"pools":[null,`, `"classes":[`: `"classes":["0",`,
	} {
		damaged, err := container.Read(bytes.NewReader(file))
		modeltest.Check(t, err)
		damaged.Meta["classifier"] = strings.Replace(damaged.Meta["classifier"], old, with, 1)
		var b bytes.Buffer
		modeltest.Check(t, damaged.Write(&b))
		if _, err := auto.LoadClassifier(&b); err == nil || !strings.Contains(err.Error(), "inconsistent") {
			t.Errorf("%s: got %v", with, err)
		}
	}
}

func TestClassifierRefusals(t *testing.T) {
	sequences, labels := tones(1, 4, 4, 9)
	fit := func(last mat.Matrix, labels []string, opts ...auto.Option) error {
		_, err := auto.FitClassifier(t.Context(), append(sequences[:3:3], last), labels, opts...)
		return err
	}
	_, unfitted := new(auto.Classifier).Classify(t.Context(), sequences...)
	for want, err := range map[string]error{
		"3 labels for 4 sequences": fit(sequences[3], labels[:3]),
		"sequence 2 has no label":  fit(sequences[3], []string{"a", "b", "", "a"}),
		"2 different labels":       fit(sequences[3], []string{"a", "a", "a", "a"}),
		"sequence 3 is empty":      fit(nil, labels),
		"sequence 3 has 1 column":  fit(mat.NewDense(5, 1, nil), labels),
		"sequence 3":               fit(mat.NewDense(1, 2, []float64{0, math.Inf(1)}), labels),
		"1 names":                  fit(sequences[3], labels, auto.Names([]string{"x"}, nil)),
		"seasons":                  fit(sequences[3], labels, auto.Seasons(3)),
		"neither FitClassifier":    unfitted,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := auto.FitClassifier(ctx, sequences, labels, auto.Progress(func(compile.Status) { cancel() })); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gives %v", err)
	}
}

// It scores each NAME_TRAIN.ts and NAME_TEST.ts that the folder has.
func TestClassifierOnRealSequences(t *testing.T) {
	dir := os.Getenv("ECHODAG_DATA")
	if dir == "" {
		t.Skip("ECHODAG_DATA does not name a folder with the real series")
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*_TRAIN.ts"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no training sets: %v", dir, err)
	}
	for _, path := range paths {
		stem := strings.TrimSuffix(path, "_TRAIN.ts")
		train, err := series.ReadSequencesFile(path, series.AllowMissing())
		modeltest.Check(t, err)
		test, err := series.ReadSequencesFile(stem+"_TEST.ts", series.AllowMissing())
		modeltest.Check(t, err)
		out := classified(t, classifierOf(t, train.Values, train.Labels), test.Values...)
		n, claimed, name := mislabelled(out.Labels, test.Labels), 0.0, filepath.Base(stem)
		for row := range series.Rows(out.Probabilities) {
			claimed += slices.Max(row) / float64(len(test.Labels))
		}
		t.Logf("%s: %d errors in %d; accuracy %.3f, claimed %.3f", name, n, len(test.Labels), 1-float64(n)/float64(len(test.Labels)), claimed)
		if name == "JapaneseVowels" && n > 4 {
			t.Errorf("%s: want at most 4 errors", name)
		}
	}
}
