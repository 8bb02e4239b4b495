//go:build aws && linux

package rig

// Recycle ends every function's instances, so that none has anything cached.
func (r *Rig) Recycle() {
	for _, f := range r.functions {
		f.Recycle()
	}
}

// RunSchedule has the sealer do now what it does each minute.
func (r *Rig) RunSchedule() error {
	_, err := r.Function("sealer").Invoke([]byte(ScheduledEvent))
	return err
}
