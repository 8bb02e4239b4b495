//go:build aws && linux

package rig

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
)

// API Gateway's limits.
const (
	maxRequestBytes = 10 << 20
	maxHeaderBytes  = 10240
	maxPreludeBytes = 16 << 10
	streamedLimit   = 15 * time.Minute
	idleLimit       = 5 * time.Minute
)

// serveAPI is API Gateway. As there, a caller's leaving does not stop the function.
func (r *Rig) serveAPI(w http.ResponseWriter, request *http.Request) {
	path, staged := strings.CutPrefix(request.URL.EscapedPath(), r.api.stage+"/")
	found, i := r.api.root.find(strings.Split(strings.TrimSuffix(path, "/"), "/"), request.Method)
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxRequestBytes))
	switch {
	case headerBytes(request.Header) > maxHeaderBytes:
		http.Error(w, `{"message":"Request Header Fields Too Large"}`, http.StatusRequestHeaderFieldsTooLarge)
	case found == nil && request.Header.Get("Authorization") != "": // it is read as an AWS signature
		http.Error(w, `{"message":"Invalid key=value pair (missing equal-sign) in Authorization header"}`, http.StatusForbidden)
	case !staged || found == nil:
		r.api.refuse(w, "MISSING_AUTHENTICATION_TOKEN")
	case err != nil:
		r.api.refuse(w, "REQUEST_TOO_LARGE")
	case !r.invokers[[2]string{"apigateway.amazonaws.com", i.function}]:
		r.violate("API Gateway may not invoke %s", i.function)
		r.api.refuse(w, "INTEGRATION_FAILURE")
	default:
		r.integrate(w, i, r.api.event(request, found, "/"+path, body))
	}
}

func headerBytes(header http.Header) (size int) {
	for name, values := range header {
		size += len(values)*len(name) + len(strings.Join(values, ""))
	}
	return size
}

func (a *restAPI) event(request *http.Request, found *resource, path string, body []byte) []byte {
	event := events.APIGatewayProxyRequest{
		Resource: found.path, Path: path, HTTPMethod: request.Method,
		MultiValueHeaders:               map[string][]string{"Host": {request.Host}, "X-Forwarded-For": {"127.0.0.1"}},
		MultiValueQueryStringParameters: request.URL.Query(),
		Body:                            string(body),
		RequestContext: events.APIGatewayProxyRequestContext{
			Stage: a.stage[1:], Path: a.stage + path, Identity: events.APIGatewayRequestIdentity{SourceIP: "127.0.0.1"},
		},
	}
	for name, values := range request.Header {
		event.MultiValueHeaders[strings.ToLower(name)] = values // as HTTP/2 callers' arrive
	}
	if a.binary && len(body) > 0 {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	encoded, _ := json.Marshal(event) // plain data
	return encoded
}

func (r *Rig) integrate(w http.ResponseWriter, i integration, event []byte) {
	f, began := r.functions[i.function], time.Now()
	switch err := r.relay(w, f, event); {
	case errors.Is(err, errTooLarge):
		r.api.refuse(w, "REQUEST_TOO_LARGE")
	case time.Since(began) > i.timeout:
		r.violate("the %s function outlasted its integration's timeout", f.name)
		r.api.refuse(w, "INTEGRATION_TIMEOUT")
	case errors.Is(err, errThrottled), errors.Is(err, errKilled):
		r.api.refuse(w, "INTEGRATION_FAILURE")
	case err != nil:
		r.violate("the %s function gave no reply: %w", f.name, err)
		r.api.refuse(w, "INTEGRATION_FAILURE")
	}
}

func (r *Rig) relay(w http.ResponseWriter, f *Function, event []byte) error {
	payload, err := f.invoke(event)
	if err != nil {
		return err
	}
	defer io.Copy(io.Discard, payload) //nolint:errcheck // it lets the function finish
	silence := time.AfterFunc(idleLimit, func() { r.violate("the %s function was silent for %v", f.name, idleLimit) })
	defer silence.Stop()

	stream := bufio.NewReaderSize(payload, maxPreludeBytes)
	reply, err := readPrelude(stream)
	if err != nil {
		return err
	}
	writeHead(w, reply)
	for chunk, sent := make([]byte, 32<<10), 0; ; {
		_ = http.NewResponseController(w).Flush()
		silence.Reset(idleLimit)
		n, err := stream.Read(chunk)
		_, _ = w.Write(chunk[:n])
		switch sent += n; {
		case err == io.EOF && sent == 0:
			r.violate("the %s function streamed an empty body", f.name)
			return nil
		case err == io.EOF:
			return nil
		case err != nil:
			panic(http.ErrAbortHandler)
		}
	}
}

func readPrelude(stream *bufio.Reader) (reply events.APIGatewayProxyResponse, err error) {
	prelude, err := stream.ReadSlice(0)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(prelude[:len(prelude)-1], &reply); err != nil {
		return reply, err
	}
	rest := make([]byte, 7)
	if _, err := io.ReadFull(stream, rest); err != nil || bytes.Count(rest, []byte{0}) != len(rest) {
		return reply, errors.New("the prelude does not end in eight NUL bytes")
	}
	return reply, nil
}

func writeHead(w http.ResponseWriter, reply events.APIGatewayProxyResponse) {
	header := w.Header()
	for name, values := range reply.MultiValueHeaders {
		header[http.CanonicalHeaderKey(name)] = values
	}
	for name, value := range reply.Headers {
		header.Add(name, value)
	}
	if challenge, ok := header["Www-Authenticate"]; ok {
		header["X-Amzn-Remapped-Www-Authenticate"] = challenge
		header.Del("Www-Authenticate")
	}
	w.WriteHeader(reply.StatusCode)
}
