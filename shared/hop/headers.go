package hop

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// The gateway's own headers.
const (
	SessionHeader   = "X-Session-Id"
	TraceHeader     = "X-Trace-Id"
	HopHeader       = "X-Hopgate-Hop-Id"
	UserHeader      = "X-Hopgate-User"
	DelegatedHeader = "X-Delegated-Authorization"

	traceparentHeader    = "Traceparent"
	dvaraDelegatedHeader = "X-Dvara-Delegated-Authorization"
)

// Bearer returns the token in an Authorization header, or "".
func Bearer(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

var traceparentPattern = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}$`)

// traceID returns the caller's trace ID, or that of its W3C trace, or a new one.
func traceID(header http.Header, trace hopTrace) string {
	if id := header.Get(TraceHeader); id != "" && call.IsIdentifier(id) {
		return id
	}
	if id := trace.id(); id != "" {
		return id
	}
	if parent := traceparentPattern.FindStringSubmatch(header.Get(traceparentHeader)); parent != nil {
		return parent[1]
	}
	var id [16]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// joinTrace puts a call in the trace of its chain, so that one piece of work has one
// trace ID. A caller that names a trace ID itself keeps it.
func (c *resolved) joinTrace() {
	if id := c.step.Trace(); id != "" && c.Header.Get(TraceHeader) == "" {
		c.traceID, c.recordedTrace = id, id
	}
	c.step.SetTrace(c.recordedTrace)
}

// checkHeaders refuses identifiers that could not be recorded, or that could
// be read in two ways.
func checkHeaders(header http.Header) error {
	for _, name := range []string{SessionHeader, TraceHeader} {
		values := header[name]
		if len(values) > 1 && len(slices.Compact(slices.Clone(values))) > 1 {
			return refusal.InvalidRequest.New("%s is sent twice with different values", name)
		}
		if len(values) > 0 && !call.IsIdentifier(values[0]) {
			return refusal.InvalidRequest.New("%s must be at most %d bytes of UTF-8, without control characters",
				name, defaults.MaxIdentifierBytes)
		}
	}
	return nil
}

// forwardedHeader returns all that the peer is told besides the body and its own
// authentication. Identifiers go as they were recorded, free of PII.
func (c *resolved) forwardedHeader() http.Header {
	header := http.Header{TraceHeader: {c.recordedTrace}}
	if c.Session.Recorded != "" && !c.agent.Delegation.IsForeign(c.caller.Delegation, c.Caller.Workspace) {
		header[SessionHeader] = []string{c.Session.Recorded}
	}
	if parent := c.Header.Get(traceparentHeader); traceparentPattern.MatchString(parent) {
		header[traceparentHeader] = []string{parent}
	}
	for _, name := range c.agent.ForwardHeaders {
		for _, value := range c.Header.Values(name) {
			header.Add(name, value)
		}
	}
	chain.SetBaggage(header, "") // the caller's chain is not the peer's
	return header
}

// replyHeader returns what the caller is told of the peer's headers: the
// extensions that it activated.
func (c *resolved) replyHeader(peer http.Header) http.Header {
	header := extensions(peer, c.a2a().Version)
	for name, uris := range header {
		header[name] = slices.DeleteFunc(uris, func(uri string) bool { return c.screenRules().CheckIdentifiers(uri) != nil })
	}
	return header
}

// extensions returns the extensions that a header lists, as the given version does.
func extensions(header http.Header, version a2a.Version) http.Header {
	listed := http.Header{}
	translate.Extensions(listed, header, version)
	return listed
}
