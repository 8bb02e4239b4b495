//go:build !tracing

package function

import (
	"context"

	"go.opentelemetry.io/otel/trace"
)

func newExporter() (exporter, error) { return untraced{}, nil }

type untraced struct{}

func (untraced) Tracer() trace.Tracer        { return nil }
func (untraced) Flush(context.Context) error { return nil }
