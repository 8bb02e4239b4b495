package infra

// Variant is the last element of the directory that Build returns.
func (o Options) Variant() string { return o.variant() }

// WriteZips packs the functions as NewPlain does.
var WriteZips = writeZips
