package lower

// maxChunkSteps is enough to repay whatever a device spends on starting a run.
// More would only take memory, and delay the reports of progress.
const maxChunkSteps = 8192

// ChunkSteps returns how many steps of a batch one run should take.
func (m *Machine) ChunkSteps(batch int) int {
	fit := m.config.Device.ChunkBytes() / m.config.Precision.Size() / max(1, m.rowValues) / batch
	return min(max(1, fit), maxChunkSteps)
}
