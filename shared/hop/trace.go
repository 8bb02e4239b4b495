package hop

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A hopTrace is a hop's own span. Its spans hold only what its audit events do.
// The zero hopTrace, of a hop that is not traced, does nothing.
type hopTrace struct {
	tracer trace.Tracer
	ctx    context.Context // holds the span
}

// startTrace opens a hop's span, beneath the caller's.
func startTrace(tracer trace.Tracer, header http.Header, operation string) hopTrace {
	if tracer == nil {
		return hopTrace{}
	}
	parent := propagation.HeaderCarrier{traceparentHeader: header[traceparentHeader]}
	caller := propagation.TraceContext{}.Extract(context.Background(), parent)
	ctx, _ := tracer.Start(caller, "hop "+operation, trace.WithSpanKind(trace.SpanKindServer))
	return hopTrace{tracer, ctx}
}

// id returns the trace's ID, or "".
func (t hopTrace) id() string {
	if t.tracer == nil {
		return ""
	}
	return trace.SpanContextFromContext(t.ctx).TraceID().String()
}

// A span is one step of a hop. The zero span does nothing.
type span struct{ trace.Span }

func (t hopTrace) span(name string, options ...trace.SpanStartOption) span {
	if t.tracer == nil {
		return span{}
	}
	_, started := t.tracer.Start(t.ctx, name, options...)
	return span{started}
}

// end ends the span and passes err through.
func (s span) end(err error) error {
	if s.Span == nil {
		return err
	}
	if err != nil {
		s.SetStatus(codes.Error, refusal.From(err).Code)
	}
	s.End()
	return err
}

// peerSpan starts the span of a call to the peer, and makes it the peer's parent.
func (t hopTrace) peerSpan(header http.Header) span {
	if t.tracer == nil {
		return span{}
	}
	s := t.span("peer", trace.WithSpanKind(trace.SpanKindClient))
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(t.ctx, s.Span), propagation.HeaderCarrier(header))
	return s
}

// end closes the hop's span with its ending.
func (t hopTrace) end(e *audit.Event) {
	if t.tracer == nil {
		return
	}
	root := trace.SpanFromContext(t.ctx)
	root.SetAttributes(
		attribute.String("hopgate.hop_id", e.HopID), attribute.String("hopgate.trace_id", e.TraceID),
		attribute.String("hopgate.workspace", e.Workspace),
		attribute.String("hopgate.source_agent", e.Source), attribute.String("hopgate.target_agent", e.Target),
		attribute.String("hopgate.skill", e.Skill), attribute.String("hopgate.session_id", e.SessionID),
		attribute.String("hopgate.policy_decision", e.PolicyDecision), attribute.Int("hopgate.status", e.Status),
	)
	if code := e.Failure(); code != "" {
		root.SetStatus(codes.Error, code)
	}
	root.End()
}
