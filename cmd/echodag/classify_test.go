package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ramps returns a long table of sequences of unequal lengths, whose ids descend.
// The column x rises for the label "=up", and falls otherwise.
func ramps(header string, labels ...string) string {
	lines := []string{header}
	for i, label := range labels {
		for t := range 5 + i {
			x := float64(t) + 0.2*noise(uint64(i))(t)
			if label != "=up" {
				x = -x
			}
			cells := map[string]any{"who": 90 - i, "kind": label, "x": x, "z": noise(uint64(len(labels)))(t + 20*i)}
			var line []string
			for name := range strings.SplitSeq(header, ",") {
				line = append(line, fmt.Sprint(cells[name]))
			}
			lines = append(lines, strings.Join(line, ","))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestClassify(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads a classifier many times")
	}
	inFolder(t, map[string]string{
		"train.csv": ramps("who,kind,x,z", slices.Repeat([]string{"=up", "down"}, 4)...),
		"test.csv":  ramps("z,kind,who,x", "down", "=up", "=up", "other"),
		"new.csv":   ramps("who,x,z", "down", "=up", "=up", "other"),
		"thin.ts":   "@problemName t\n@classLabel true a\n@data\n1,2,3:a\n",
	})
	const flags = "classify --id who --label kind "
	here, _ := os.Getwd()
	o := try(t, flags+"--train train.csv --test test.csv --json --save m", "")
	wantParts(t, o.stderr, "8 sequences in 2 classes", `no training sequence has the labels "other"`, "1 error in 4 test sequences")
	var v verdict
	if err := json.Unmarshal([]byte(o.stdout), &v); err != nil {
		t.Fatal(err, o.stderr)
	}
	if got := fmt.Sprint(v.IDs, v.Predictions, v.Classes, *v.Errors, *v.Accuracy); got != "[90 89 88 87] [down =up =up down] [=up down] 1 0.75" {
		t.Errorf("got %s", got)
	}
	if p := v.Probabilities[0]; !(p[1] > 0.7 && math.Abs(p[0]+p[1]-1) < 1e-12) {
		t.Errorf("the first probabilities are %v", p)
	}
	saved := succeed(t, flags+"--model m --test new.csv")
	wantHeader(t, saved, "id,prediction,p_=up,p_down")
	wantParts(t, saved, fmt.Sprintf("\n89,'=up,%v,%v\n", v.Probabilities[1][0], v.Probabilities[1][1]))
	if got := succeed(t, flags+"--model m --test new.csv --json"); strings.Contains(got, `"accuracy"`) {
		t.Errorf("sequences without labels have a score:\n%s", got)
	}

	wantParts(t, succeed(t, "inspect m"), `2 columns: "x", "z"`, "reservoirs", "down")
	wantParts(t, succeed(t, "draw m -o -"), "softmax", "reservoir 3")
	if s := inspectJSON(t, "m"); s.Reports["filters readout"].Solver != "svd" {
		t.Errorf("the reports are %+v", s.Reports)
	}
	wantRefusals(t, exitFailure, map[string][]string{
		"classify --train train.csv --test test.csv": {"train.csv", "--id"},
		"classify --train new.csv --id who --save n": {"new.csv", "no labels", "--label"},
		"classify --model m --test thin.ts":          {"thin.ts", "1 column", "have 2"},
		"classify --train thin.ts --save n":          {"thin.ts", "2 different labels"},
		"run new.csv --model m":                      {"it is a classifier", "classify --model"},
		"forecast new.csv --model m --horizon 1":     {"it is a classifier", "classify --model"},
	})
	wantRefusals(t, exitUsage, map[string][]string{
		"classify --test test.csv":                                                {"--train or --model"},
		"classify --train train.csv":                                              {"--test", "--save"},
		"classify --model m --save n":                                             {"--model", "--save"},
		"classify --train train.csv --save train.csv":                             {"would overwrite"},
		"classify --train train.csv --save n -o ./n":                              {"a file of its own"},
		"classify --train train.csv --save n -o ../" + filepath.Base(here) + "/n": {"a file of its own"},
		"classify --model m --test test.csv -o verdicts.json":                     {"--json"},
	})
}
