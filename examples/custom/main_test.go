package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/echodag/echodag/node"
	"github.com/echodag/echodag/node/nodetest"
)

func TestKinds(t *testing.T) {
	for _, kind := range []node.Kind{Ring{Units: 5, Gain: 0.8}, Swish{}} {
		if err := nodetest.Check(t.Context(), kind, []int{3}); err != nil {
			t.Errorf("%s: %v", kind.Name(), err)
		}
	}
}

func TestDrawsAndForecasts(t *testing.T) {
	stem := filepath.Join(t.TempDir(), "custom")
	if score, err := run(t.Context(), stem); err != nil || !(score < 0.05) {
		t.Errorf("the NRMSE is %v, with the error %v", score, err)
	}
	picture, err := os.ReadFile(stem + ".svg")
	for _, text := range []string{"ring cell", "gain", "swish"} {
		if !bytes.Contains(picture, []byte(text)) {
			t.Errorf("the picture lacks %q (%v)", text, err)
		}
	}
}
