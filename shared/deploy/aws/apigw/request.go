package apigw

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// An exchange is one request, and what its reply needs to know of it.
type exchange struct {
	request *http.Request
	body    string
	stage   string // what the caller's path has before the handler's, such as /v1
}

func newExchange(ctx context.Context, event events.APIGatewayProxyRequest) (exchange, error) {
	body := event.Body
	if event.IsBase64Encoded {
		decoded, err := base64.StdEncoding.DecodeString(body)
		if err != nil {
			return exchange{}, fmt.Errorf("the event's body: %w", err)
		}
		body = string(decoded)
	}
	header := make(http.Header, len(event.MultiValueHeaders))
	for name, values := range event.MultiValueHeaders {
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], values...)
	}
	target := parseTarget(event)
	request := &http.Request{
		Method: event.HTTPMethod, URL: target, RequestURI: target.RequestURI(),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Host: header.Get("Host"), Header: header,
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
		RemoteAddr: net.JoinHostPort(event.RequestContext.Identity.SourceIP, "0"),
	}
	header.Del("Host")
	stage, ok := strings.CutSuffix(event.RequestContext.Path, event.Path)
	if !ok {
		stage = ""
	}
	return exchange{request.WithContext(ctx), body, stage}, nil
}

// parseTarget reads the path, which a REST API leaves escaped, and the query,
// which it does not.
func parseTarget(event events.APIGatewayProxyRequest) *url.URL {
	target := &url.URL{Path: event.Path, RawQuery: url.Values(event.MultiValueQueryStringParameters).Encode()}
	if path, err := url.PathUnescape(event.Path); err == nil {
		target.Path, target.RawPath = path, event.Path
	}
	return target
}

// refuse returns the head and body that replace a reply which cannot be sent.
func (e exchange) refuse(refused *refusal.Error, traceID string) (head, []byte) {
	call, _ := a2a.ParseRequest([]byte(e.body), "") // for its ID, if it has one
	header := http.Header{"Content-Type": {"application/json"}}
	if traceID != "" {
		header.Set(traceHeader, traceID)
	}
	return head{refused.Status, header}, []byte(a2a.Refuse(call, refused, traceID).Body.String())
}

const traceHeader = "X-Trace-Id"

func errPanicked() *refusal.Error {
	return refusal.Internal.New("the gateway could not finish the call")
}
