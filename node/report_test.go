package node_test

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	"github.com/echodag/echodag/node"
)

func TestAReportSurvivesJSONAndItsClones(t *testing.T) {
	report := func() node.Report {
		return node.Report{
			Solver: "svd", Condition: new(node.Measure(math.Inf(1))), Optimality: new(node.Measure(0)), Residual: new(node.Measure(1.0 / 3)),
			Fallbacks: []string{"a"}, Warnings: []string{"b"},
		}
	}
	text, err := json.Marshal(report())
	if err != nil {
		t.Fatal(err)
	}
	var read node.Report
	if err := json.Unmarshal(text, &read); err != nil {
		t.Fatal(err)
	}
	clone := read.Clone()
	*clone.Condition, *clone.Residual, clone.Fallbacks[0], clone.Warnings[0] = 1, 1, "", ""
	if !reflect.DeepEqual(read, report()) {
		t.Errorf("%s became %+v", text, read)
	}
	if err := json.Unmarshal([]byte(`{"condition": "large"}`), &read); err == nil {
		t.Error("a word was read as a number")
	}
}
