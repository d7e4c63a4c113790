package echodag_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/internal/modeltest"
)

// The table of docs/architecture.md, top first. A package belongs to the
// longest entry that its path starts with.
var layers = [][]string{
	{"/internal/modeltest", "/internal/bench", "/node/nodetest", "/backend/cuda/internal/bench"},
	{"/cmd", "/examples"},
	{"/auto"},
	{""},
	{"/viz"},
	{"/compile"},
	{"/compile/lower"},
	{"/graph/preset"},
	{"/graph"},
	{"/reservoir", "/ops", "/readout"},
	{"/node"},
	{"/backend"},
	{"/series"},
	{"/internal", "/testdata"},
}

func layerOf(path string) (layer int) {
	longest := -1
	for i, prefixes := range layers {
		for _, prefix := range prefixes {
			if strings.HasPrefix(path+"/", prefix+"/") && len(prefix) > longest {
				layer, longest = i, len(prefix)
			}
		}
	}
	return layer
}

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/echodag/echodag"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	modeltest.Check(t, err)
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			to, ours := strings.CutPrefix(path, module)
			isProgram := slices.ContainsFunc(layers[1], func(prefix string) bool { return strings.HasPrefix(from, prefix) })
			if ours && (layerOf(to) < layerOf(from) || strings.HasPrefix(to, "/viz") && !strings.HasPrefix(from, "/viz") && !isProgram) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}
