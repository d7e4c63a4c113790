package main

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series/system"
)

func TestGenerateEverySystem(t *testing.T) {
	must := func(m *mat.Dense, err error) *mat.Dense {
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	for line, want := range map[string]*mat.Dense{
		"rossler --dt 0.2 --substeps 4":       must(system.Rossler(30, system.Step(0.2), system.Substeps(4))),
		"henon --discard 0 --raw":             must(system.Henon(30, system.Discard(0), system.Raw())),
		"mackey-glass":                        must(system.MackeyGlass(30)),
		"narma --seed 4":                      must(system.NARMA(30, system.Seed(4))),
		"sine --periods 2 --noise 1 --seed 5": must(system.Sine(30, system.Periods(2), system.Noise(1), system.Seed(5))),

		"kuramoto-sivashinsky --length 22 --points 32": must(system.KuramotoSivashinsky(30, system.Length(22), system.Points(32))),
	} {
		if got := parse(t, succeed(t, "generate --steps 30 "+line)); !mat.Equal(got.Values, want) {
			t.Errorf("%s: the rows are not the library's", line)
		}
	}
	got := try(t, "generate henon --steps 5 --dt 1", "")
	if got.code != exitUsage {
		t.Errorf("got %+v", got)
	}
	wantParts(t, got.stderr, "henon", "step")
}
