package compile

import "github.com/echodag/echodag/compile/lower"

// Lowered lists the ops of the Gorgonia graphs behind [Model.Run], given input
// 0 and the inputs that need data, and behind the closed loop of
// [Model.Forecast]. The second is empty if the graph has no feedback.
func (m *Model) Lowered() (run, forecast string, err error) {
	if err := m.checkMade(); err != nil {
		return "", "", err
	}
	list := func(given []string) (string, error) {
		p, err := m.newPass(lower.Config{Given: given, Outputs: m.graph.Outputs()}, Status{})
		if err != nil {
			return "", err
		}
		defer p.free()
		return p.machine.String(), nil
	}
	usual := sequence{tracks: map[string]track{}}
	for _, name := range m.inputNames() {
		if m.graph.NeedsData(name) || name == m.inputNames()[0] {
			usual.tracks[name] = track{}
		}
	}
	run, err = list(m.withNextRows(usual).names())
	if err == nil && len(m.graph.Feedback()) > 0 {
		forecast, err = list(m.graph.Drivers())
	}
	return run, forecast, err
}
