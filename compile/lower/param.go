package lower

import (
	"runtime"

	"github.com/echodag/echodag/backend"
)

// A Param is a parameter on the host and on a device. It is read-only, and any
// number of machines may share it.
type Param struct {
	Matrix  *backend.Matrix
	weights backend.Weights
}

// NewParam puts m on a device, until the Param is garbage.
func NewParam(dev backend.Device, p backend.Precision, m *backend.Matrix) (*Param, error) {
	w, err := dev.Weights(p, m)
	if err != nil {
		return nil, err
	}
	param := &Param{m, w}
	runtime.AddCleanup(param, backend.Weights.Free, w)
	return param, nil
}

// ParamName returns NODE.PARAMETER.
func ParamName(node, param string) string { return node + "." + param }
