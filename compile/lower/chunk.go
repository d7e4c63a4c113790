package lower

// ChunkSteps returns how many steps of a batch one run should take.
func (m *Machine) ChunkSteps(batch int) int {
	return max(1, m.config.Device.ChunkBytes()/m.config.Precision.Size()/max(1, m.rowValues)/batch)
}
