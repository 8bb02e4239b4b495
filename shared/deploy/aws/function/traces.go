package function

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// TracingTag is the build tag that links the OpenTelemetry exporter. It brings
// gRPC with it, which a deployment with no collector should not have to load.
const TracingTag = "tracing"

// flushPatience is the most that a slow collector adds to a call.
const flushPatience = time.Second

type exporter interface {
	Tracer() trace.Tracer
	Flush(context.Context) error
}

// flush sends the spans of an invocation, before Lambda freezes the instance.
func (i *Instance) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushPatience)
	defer cancel()
	if err := i.traces.Flush(ctx); err != nil {
		slog.WarnContext(ctx, "spans did not reach the collector", "error", err)
	}
}
