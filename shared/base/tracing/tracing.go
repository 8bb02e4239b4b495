// Package tracing exports hops as OpenTelemetry traces, if the deployer asks.
package tracing

import (
	"context"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// EndpointVariable names the collector, as in every OpenTelemetry program. The
// other OTEL_ variables, for headers and sampling, are honoured too.
const EndpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"

// An Exporter sends spans to a collector, over OTLP/HTTP. A nil Exporter is
// tracing turned off.
type Exporter struct{ provider *sdktrace.TracerProvider }

// FromEnvironment returns nil unless the environment names a collector.
func FromEnvironment(ctx context.Context) (*Exporter, error) {
	if os.Getenv(EndpointVariable) == "" && os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return nil, nil
	}
	client, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "hopgate")), resource.WithFromEnv())
	return &Exporter{sdktrace.NewTracerProvider(sdktrace.WithBatcher(client), sdktrace.WithResource(service))}, err
}

// Tracer returns what the pipeline traces with, or nil.
func (e *Exporter) Tracer() trace.Tracer {
	if e == nil {
		return nil
	}
	return e.provider.Tracer("github.com/hopgate/hopgate")
}

// Flush sends the spans that have ended. Call it before a process freezes or exits.
func (e *Exporter) Flush(ctx context.Context) error {
	if e == nil {
		return nil
	}
	return e.provider.ForceFlush(ctx)
}
