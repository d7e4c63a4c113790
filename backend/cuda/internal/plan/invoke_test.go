package plan

import (
	"testing"

	"github.com/echodag/echodag/backend"
)

func TestGoFunctionsAreRefused(t *testing.T) {
	_, err := Lower(&backend.Program{Outputs: []backend.Value{1}, Ops: []backend.Op{
		{Code: backend.Input, Width: 1},
		{Code: backend.Invoke, Width: 1, Args: []backend.Value{0}, Function: &backend.Function{Label: "f"}},
	}})
	if err == nil || err.Error() != "f is Go code, which runs on the CPU alone" {
		t.Errorf("got the error %v", err)
	}
}
