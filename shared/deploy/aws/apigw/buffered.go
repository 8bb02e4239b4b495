package apigw

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

var errBufferFull = errors.New("apigw: the reply is larger than Lambda can buffer")

// Buffered serves h to an integration that takes each reply whole, as
// LocalStack's does. Flushing does nothing, so a stream arrives when it ends.
func Buffered(h http.Handler) Function {
	return func(ctx context.Context, event events.APIGatewayProxyRequest) (io.Reader, error) {
		ctx, cancel := withReserve(ctx)
		defer cancel()
		e, err := newExchange(ctx, event)
		if err != nil {
			return nil, err
		}
		w := &buffer{draft: draft{exchange: e, header: http.Header{}}}
		payload, err := w.payload(run(h, w, e.request))
		return bytes.NewReader(payload), err
	}
}

type buffer struct {
	draft
	full bool
}

func (b *buffer) Write(p []byte) (int, error) {
	b.WriteHeader(http.StatusOK)
	if b.full = b.full || len(b.unsent)+len(p) > defaults.MaxBufferedBytes; b.full {
		return 0, errBufferFull
	}
	b.unsent = append(b.unsent, p...)
	return len(p), nil
}

func (b *buffer) Flush() { b.WriteHeader(http.StatusOK) }

func (b *buffer) payload(returned bool) ([]byte, error) {
	if !returned {
		return encode(b.refuse(errPanicked(), b.header.Get(traceHeader)))
	}
	if len(b.unsent) == 0 {
		b.fill()
	}
	payload, err := encode(b.head(), b.unsent)
	if b.full || len(payload) > defaults.MaxBufferedBytes {
		refused := refusal.ResponseTooLarge.New(
			"the call was made, but this deployment buffers replies and Lambda buffers at most %d MiB", defaults.MaxBufferedBytes>>20)
		return encode(b.refuse(refused, b.header.Get(traceHeader)))
	}
	return payload, err
}

func encode(h head, body []byte) ([]byte, error) {
	response := events.APIGatewayProxyResponse{StatusCode: h.status, IsBase64Encoded: !utf8.Valid(body)}
	response.Headers, response.MultiValueHeaders = h.split()
	if response.IsBase64Encoded {
		response.Body = base64.StdEncoding.EncodeToString(body)
	} else {
		response.Body = string(body)
	}
	return json.Marshal(&response, jsontext.AllowInvalidUTF8(true))
}
