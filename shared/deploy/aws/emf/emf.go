// Package emf publishes CloudWatch metrics inside log lines, in the embedded
// metric format, so that a metric costs no call.
package emf

import (
	"context"
	"io"
	"log/slog"
)

// Where a deployment's metrics are found.
const (
	Namespace = "Hopgate"
	Dimension = "Deployment"
)

// A Metric is a name and a unit.
type Metric struct {
	Name string
	Unit string `json:",omitzero"`
}

// The metrics. A count is published only when it is not zero.
var (
	Latency      = Metric{"Latency", "Milliseconds"} // one sample for each hop
	Denied       = Metric{Name: "Denied"}            // hops that the gateway stopped
	PeerFailures = Metric{Name: "PeerFailures"}
	Faults       = Metric{Name: "Faults"} // the gateway's own failures
	Sealed       = Metric{Name: "Sealed"} // audit events
	SealingLag   = Metric{"SealingLag", "Seconds"}
)

// A Sample is one value of a metric.
type Sample struct {
	Metric
	Value float64
}

// Of returns a sample of the metric.
func (m Metric) Of(value float64) Sample { return Sample{m, value} }

type samplesKey struct{}

// With returns a context in which a log line also publishes the samples.
func With(ctx context.Context, samples ...Sample) context.Context {
	return context.WithValue(ctx, samplesKey{}, samples)
}

// NewHandler returns a handler that writes JSON lines, with a deployment's samples.
func NewHandler(w io.Writer, deployment string) slog.Handler {
	return handler{slog.NewJSONHandler(w, nil), deployment}
}

type handler struct {
	slog.Handler
	deployment string
}

type metadata struct {
	Timestamp         int64
	CloudWatchMetrics [1]directive
}

type directive struct {
	Namespace  string
	Dimensions [1][1]string
	Metrics    []Metric
}

func (h handler) Handle(ctx context.Context, line slog.Record) error {
	if samples, ok := ctx.Value(samplesKey{}).([]Sample); ok {
		line = line.Clone()
		d := directive{Namespace: Namespace, Dimensions: [1][1]string{{Dimension}}}
		for _, sample := range samples {
			d.Metrics = append(d.Metrics, sample.Metric)
			line.AddAttrs(slog.Float64(sample.Name, sample.Value))
		}
		line.AddAttrs(slog.String(Dimension, h.deployment), slog.Any("_aws", metadata{line.Time.UnixMilli(), [1]directive{d}}))
	}
	return h.Handler.Handle(ctx, line)
}
