package hop

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// A hop's spans hold only what its audit events do.

// startTrace opens the hop's own span, beneath the caller's.
func (h *Hop) startTrace() {
	if h.Tracer == nil {
		return
	}
	caller := propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier{traceparentHeader: h.call.Header[traceparentHeader]})
	h.trace, _ = h.Tracer.Start(caller, "hop "+string(h.call.Request.Op), trace.WithSpanKind(trace.SpanKindServer))
	if h.call.Header.Get(TraceHeader) == "" {
		h.TraceID = trace.SpanContextFromContext(h.trace).TraceID().String()
	}
}

// A span is one step of a hop. The zero span, of a hop that is not traced, does nothing.
type span struct{ trace.Span }

func (h *Hop) span(name string, options ...trace.SpanStartOption) span {
	if h.trace == nil {
		return span{}
	}
	_, started := h.Tracer.Start(h.trace, name, options...)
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

// peerSpan starts the span of a peer call, and makes it the peer's parent.
func (h *Hop) peerSpan(header http.Header) span {
	if h.trace == nil {
		return span{}
	}
	s := h.span("peer", trace.WithSpanKind(trace.SpanKindClient))
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(h.trace, s.Span), propagation.HeaderCarrier(header))
	return s
}

func (h *Hop) endTrace() {
	if h.trace == nil {
		return
	}
	e, root := &h.event, trace.SpanFromContext(h.trace)
	root.SetAttributes(
		attribute.String("hopgate.hop_id", h.ID), attribute.String("hopgate.workspace", e.Workspace),
		attribute.String("hopgate.source_agent", e.Source), attribute.String("hopgate.target_agent", e.Target),
		attribute.String("hopgate.skill", e.Skill), attribute.String("hopgate.session_id", e.SessionID),
		attribute.String("hopgate.policy_decision", e.PolicyDecision), attribute.Int("hopgate.status", e.Status),
	)
	if e.ErrorCode != "" {
		root.SetStatus(codes.Error, e.ErrorCode)
	}
	root.End()
}
