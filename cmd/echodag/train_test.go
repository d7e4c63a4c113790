package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
)

// denseGraph is a line through its two inputs.
const denseGraph = `{"washout": 0, "scaling": "standard", "inputs": [{"name": "u", "width": 2}],
	"nodes": [{"name": "y", "kind": "dense", "in": ["u"], "width": 1}], "outputs": ["y"]}`

func gap(row int) float64 { return 100 + 30*(noise(1)(row)-noise(2)(row)) }

func inTrainingFolder(t *testing.T) {
	inFolder(t, map[string]string{
		"dense.json": denseGraph, "driven.json": drivenGraph,
		"data.csv":    csvOf("a,b", 0, 40, noise(1), noise(2)),
		"swapped.csv": csvOf("b,a", 0, 40, noise(2), noise(1)),
		"gap.csv":     csvOf("gap", 0, 40, gap),
		"driven.csv":  csvOf("x,a,b", 0, 60, driven, noise(1), noise(2)),
		"future.csv":  csvOf("a,b", 60, 63, noise(1), noise(2)),
	})
}

func TestTrainADenseHeadAndGoOn(t *testing.T) {
	inTrainingFolder(t)
	o := try(t, "train data.csv --graph dense.json --targets gap.csv -o first --epochs 2 -v", "")
	wantParts(t, o.stderr, "epoch 1: loss", "saved epoch 2: loss")
	succeed(t, "train swapped.csv --model first --targets gap.csv -o m --optimizer sgd --rate 0.3 --momentum 0.2 --clip 5")
	got := succeed(t, "run data.csv --model m")
	wantHeader(t, got, "gap")
	wantRows(t, got, 0, 40, 1e-9, gap)
}

func TestTrainRefinesAFitThroughTheClosedLoop(t *testing.T) {
	inTrainingFolder(t)
	writeFile(t, "g.json", strings.Replace(drivenGraph, "1e-10", "30", 1))
	succeed(t, "fit driven.csv --graph g.json -o rough")
	wantParts(t, try(t, "train driven.csv --model rough -o m", "").stderr, "driven.csv with rough: nothing", "trainable")
	o := try(t, "train driven.csv --model rough --trainable y -o m --horizon 4 --stride 2 --holdout 0.2 --optimizer sgd --rate 0.3 --momentum 0", "")
	wantParts(t, o.stderr, "saved epoch", "validation", "down from")
	got := succeed(t, "forecast driven.csv --model m --horizon 4 --future future.csv")
	wantHeader(t, got, "x")
	wantRows(t, got, 60, 64, 1e-6, driven)
}

// An interrupter cancels a command when it prints its second epoch, and then
// holds it up until it is overdue.
type interrupter struct {
	mu      sync.Mutex
	text    bytes.Buffer
	cancel  func()
	overdue chan struct{}
}

func (w *interrupter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("epoch 2:")) {
		w.cancel()
		<-w.overdue
	} else if bytes.Contains(p, []byte("interrupt again")) {
		defer close(w.overdue)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func TestTrainKeepsTheModelSoFar(t *testing.T) {
	inTrainingFolder(t)
	const line = "train data.csv --graph dense.json --targets gap.csv "
	succeed(t, line+"-o want --epochs 2")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stderr := &interrupter{cancel: cancel, overdue: make(chan struct{})}
	if code := run(ctx, strings.Fields(line+"-o got -v"), nil, io.Discard, stderr); code != exitFailure || readFile(t, "got") != readFile(t, "want") {
		t.Errorf("an interrupt after two epochs gave exit code %d, or other weights than theirs", code)
	}
	wantParts(t, stderr.text.String(), "saved the last good weights, after 2 epochs")

	o := try(t, line+"-o wild --optimizer sgd --rate 1e100", "")
	if wantParts(t, o.stderr, "not finite at step 3"); o.code != exitFailure {
		t.Errorf("the exit code is %d", o.code)
	}
	succeed(t, "run data.csv --model wild")
}

func TestTrainUsage(t *testing.T) {
	inTrainingFolder(t)
	for flags, want := range map[string]string{
		"":                                    "needs --graph or --model",
		"--graph dense.json --momentum 0.5":   "needs --optimizer sgd",
		"--graph dense.json --decay 0.5":      "needs --optimizer adamw",
		"--graph dense.json --batch 4":        "need --horizon",
		"--graph dense.json --patience 4":     "needs --holdout",
		"--graph dense.json --holdout 20":     "must be in [0, 1)",
		"--graph dense.json --rate=-1":        "learning rate",
		"--graph dense.json --loss huber":     "cross-entropy",
		"--graph dense.json --trainable h":    `no node named "h"`,
		"--graph driven.json --trainable y,f": "no weights to train",
	} {
		o := try(t, "train data.csv -o m "+flags, "")
		if _, err := os.Stat("m"); o.code != exitUsage || err == nil {
			t.Errorf("%s: the exit code is %d, or a model was written", flags, o.code)
		}
		wantParts(t, o.stderr, want)
	}
}
