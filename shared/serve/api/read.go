package api

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/memory"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// ReadBody returns a request's body, if it is within the limit.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refusal.InvalidRequest.New("the body must not be compressed")
	}
	if r.ContentLength > defaults.MaxRequestBytes {
		return nil, errTooLarge()
	}
	body, err := memory.ReadAll(http.MaxBytesReader(w, r.Body, defaults.MaxRequestBytes), r.ContentLength, defaults.MaxRequestBytes, nil)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge()
	} else if err != nil {
		return nil, refusal.InvalidRequest.New("the body did not arrive whole")
	}
	return body, nil
}

func errTooLarge() error {
	return refusal.RequestTooLarge.New("the body is larger than %d MiB", defaults.MaxRequestBytes>>20)
}

func checkHeaderSize(header http.Header) error {
	size := 0
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	if size > defaults.MaxHeaderBytes {
		return refusal.HeadersTooLarge.New("the headers take %d bytes, and the limit is %d", size, defaults.MaxHeaderBytes)
	}
	return nil
}

// readInto decodes a body. The decoder's own errors could quote it.
func readInto(w http.ResponseWriter, r *http.Request, into any) error {
	data, err := ReadBody(w, r)
	if err != nil {
		return err
	}
	body, err := jsonrpc.Parse(data)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(body.String()), into, json.RejectUnknownMembers(true)); err != nil {
		offset := int64(0)
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			offset = semantic.ByteOffset
		}
		return refusal.InvalidParams.New("the member at byte %d is unknown, or has a value it cannot take", offset)
	}
	return nil
}
