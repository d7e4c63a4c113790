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
	cleanup runtime.Cleanup
}

// NewParam puts m on a device, until the Param is freed or is garbage.
func NewParam(dev backend.Device, p backend.Precision, m *backend.Matrix) (*Param, error) {
	w, err := dev.Weights(p, m)
	if err != nil {
		return nil, err
	}
	param := &Param{Matrix: m, weights: w}
	param.cleanup = runtime.AddCleanup(param, backend.Weights.Free, w)
	return param, nil
}

// Free takes the parameter off the device at once. Nothing may use it afterwards.
func (p *Param) Free() {
	p.cleanup.Stop()
	p.weights.Free()
}

// Bind takes other values, of the same shapes, for the parameters in the map.
func (m *Machine) Bind(params map[string]*Param) {
	for name, p := range params {
		if n := m.leaves[paramLabel(name)]; n != nil {
			n.Value().(*bundle).param = p
		}
	}
}

// ParamName returns NODE.PARAMETER.
func ParamName(node, param string) string { return node + "." + param }
