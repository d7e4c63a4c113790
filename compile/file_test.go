package compile_test

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/nlpodyssey/safetensors"
	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/graph"
	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/readout"
	"github.com/echodag/echodag/reservoir"
	"github.com/echodag/echodag/reservoir/topology"
)

func encoded(t testing.TB, model *compile.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, model.Encode(&file))
	return file.Bytes()
}

func load(t *testing.T, path string) *compile.Model {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	model, err := echodag.Load(bytes.NewReader(data))
	check(t, err)
	return model
}

func TestAnotherProcessForecastsTheSameBits(t *testing.T) {
	const variable = "ECHODAG_TEST_MODEL"
	bits := func(model *compile.Model) []byte {
		var both mat.Dense
		both.Stack(forecast(t, model, 40), forecast(t, model, 40, compile.History(compile.Data{"u": sample(3, 50, sine)})))
		data, err := both.MarshalBinary()
		check(t, err)
		return data
	}
	if path := os.Getenv(variable); path != "" {
		check(t, os.WriteFile(path+".out", bits(load(t, path)), 0o600))
		return
	}
	for _, p := range []backend.Precision{backend.Float64, backend.Float32} {
		model := fitted(t, compiled(t, classic(70), compile.Precision(p)), sample(0, 200, sine))
		path := filepath.Join(t.TempDir(), "model.safetensors")
		check(t, model.Save(path))
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path)
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		got, err := os.ReadFile(path + ".out")
		check(t, err)
		if !bytes.Equal(got, bits(model)) {
			t.Errorf("the %v forecasts differ", p)
		}
	}
}

// awkward has names that look like tensors, a user's kind, a matrix with no
// links and an input that only an edge feeds.
func awkward(t testing.TB) (blank, trained *compile.Model) {
	g := graph.New(graph.Washout(3))
	u, v := g.Input("h.bias", 1), g.Input("__metadata__", 1)
	h := g.Add("h", reservoir.ESN(3, reservoir.Leak(0.2, 0.5, 1), reservoir.Topology(topology.ErdosRenyi(0)), reservoir.Unscaled()), u, v)
	y := g.Add("y:range", readout.Ridge(1, readout.Bias(false)), g.Add("<é>", centring{}, h))
	g.Output(y)
	g.Feed(y, u, 1)
	g.Feed(y, v, 4)
	blank, err := compiled(t, g).WithColumns(map[string][]string{"h.bias": {"sales"}})
	check(t, err)
	return blank, fitted(t, blank, sample(0, 30, sine))
}

func TestFileHoldsTheWholeModel(t *testing.T) {
	blank, trained := awkward(t)
	for _, model := range []*compile.Model{blank, trained} {
		file := encoded(t, model)
		loaded, err := echodag.Load(bytes.NewReader(file), centring{})
		check(t, err)
		if !bytes.Equal(encoded(t, loaded), file) || loaded.Fitted() != model.Fitted() ||
			!reflect.DeepEqual(loaded.Reports(), model.Reports()) || !slices.Equal(loaded.Columns("h.bias"), []string{"sales"}) {
			t.Error("the loaded model differs")
		}
		if !loaded.Fitted() {
			loaded = fitted(t, loaded, sample(0, 30, sine))
		}
		near(t, "the forecast", forecast(t, loaded, 12), forecast(t, trained, 12), 0)
		wantError(t, second(echodag.Load(bytes.NewReader(file))), `unknown kind "centring"`)
	}
}

func TestTensorsHaveTheirDocumentedNames(t *testing.T) {
	file, err := safetensors.Deserialize(encoded(t, fitted(t, compiled(t, classic(20)), sample(0, 50, sine))))
	check(t, err)
	got := map[string][]uint64{}
	for _, tensor := range file.Tensors() {
		got[tensor.Name] = tensor.TensorView.Shape()
	}
	if want := (map[string][]uint64{
		"h.feedback": {20, 1}, "h.bias": {20}, "y.weights": {21, 1}, "y.intercept": {1},
		"h.recurrent:values": {200}, "h.recurrent:columns": {200}, "h.recurrent:row_start": {21},
		"u:scaling": {1, 3}, "y:scaling": {1, 3}, "y:range": {2, 1}, "h:state0": {1, 20}, "u:queue": {1, 1}, "u:last": {1},
	}); !reflect.DeepEqual(got, want) {
		t.Errorf("the tensors are %v", got)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	file := encoded(t, fitted(t, compiled(t, classic(2)), sample(0, 50, sine)))
	decode := func(data []byte) error { return second(echodag.Load(bytes.NewReader(data))) }
	for i := range file {
		wantError(t, decode(file[:i]), "truncated")
		altered := slices.Clone(file)
		altered[i] ^= 1
		if decode(altered) == nil {
			t.Fatalf("a file with byte %d altered was loaded: %q", i, file[max(0, i-20):i+1])
		}
	}
	wantError(t, decode(bytes.Replace(file, []byte(`"echodag_format":"1"`), []byte(`"echodag_format":"2"`), 1)), `has format "2"`)
	wantError(t, decode(bytes.Replace(file, []byte("echodag_format"), []byte("another_format"), 1)), "not an echodag model")
	wantError(t, decode(bytes.Replace(file, []byte(`units\":2`), []byte(`units\":3`), 1)), "checksum")
}

// unwritable is a kind whose settings JSON cannot hold.
type unwritable struct{ Gain float64 }

func (unwritable) Name() string { return "unwritable" }

func (unwritable) Step(_ *node.Builder, in []node.Value) ([]node.Value, error) { return in, nil }

func TestFailedSaveKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.safetensors")
	check(t, compiled(t, classic(3)).Save(path))
	g := graph.New()
	g.Output(g.Add("n", unwritable{math.NaN()}, g.Input("u", 1)))
	wantError(t, compiled(t, g).Save(path), `node "n"`)
	if load(t, path).Graph().Width("h") != 3 {
		t.Error("the old model is gone")
	}
}

// gain has a setting, and a field that only the program knows.
type gain struct {
	Offsets []float64 `json:"offsets"`
	factor  float64
}

func (*gain) Name() string { return "gain" }

func (g *gain) Step(b *node.Builder, in []node.Value) ([]node.Value, error) {
	return []node.Value{b.Add(b.Scale(g.factor, in[0]), b.Constant(g.Offsets))}, nil
}

func TestLoadTakesWhatAFileCannotHoldFromTheGivenKind(t *testing.T) {
	g := graph.New()
	g.Output(g.Add("n", &gain{[]float64{1}, 2}, g.Input("u", 1)))
	given := &gain{[]float64{9}, 2}
	model, err := echodag.Load(bytes.NewReader(encoded(t, compiled(t, g))), given)
	check(t, err)
	near(t, "the forecast", forecast(t, model, 2, compile.History(compile.Data{"u": column(3)})), column(7, 15), 0)
	if given.Offsets[0] != 9 {
		t.Errorf("loading changed the given kind to %v", given)
	}
}
