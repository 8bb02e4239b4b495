//go:build interop

package interop

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// A call is what a client is asked to do. Each one begins with discovery, from
// nothing but the agent's URL at the gateway and a key.
type call struct {
	Version a2a.Version    `json:"version"`
	Binding a2a.Binding    `json:"binding"`
	URL     string         `json:"url"`
	Key     string         `json:"key"`
	Op      string         `json:"op"`
	Params  jsontext.Value `json:"params"` // in the JSON of the client's version
}

// answers are the values that an SDK returned, each of which marshals to its JSON.
type answers = iter.Seq2[any, error]

// A client is one SDK speaking one binding.
type client struct {
	name    string
	version a2a.Version
	binding a2a.Binding
	call    func(context.Context, call) answers
}

var clients = []client{
	{"go-03", a2a.V03, a2a.JSONRPC, callGo03},
	{"go-10-rpc", a2a.V10, a2a.JSONRPC, callGo10},
	{"go-10-rest", a2a.V10, a2a.REST, callGo10},
	{"js-03", a2a.V03, a2a.JSONRPC, callThrough(&nodeURL)},
	{"js-10-rpc", a2a.V10, a2a.JSONRPC, callThrough(&nodeURL)},
	{"js-10-rest", a2a.V10, a2a.REST, callThrough(&nodeURL)},
	{"py-03", a2a.V03, a2a.JSONRPC, callThrough(&python03URL)},
	{"py-10-rpc", a2a.V10, a2a.JSONRPC, callThrough(&python10URL)},
	{"py-10-rest", a2a.V10, a2a.REST, callThrough(&python10URL)},
}

func only(answer any, err error) answers {
	return func(yield func(any, error) bool) { yield(answer, err) }
}

// unary calls a Go SDK's method.
func unary[P, R any](ctx context.Context, c call, method func(context.Context, *P) (R, error)) answers {
	params := new(P)
	if err := json.Unmarshal(c.Params, params); err != nil {
		return only(nil, err)
	}
	return only(method(ctx, params))
}

// streaming calls a Go SDK's method that streams.
func streaming[P, E any](ctx context.Context, c call, method func(context.Context, *P) iter.Seq2[E, error]) answers {
	params := new(P)
	if err := json.Unmarshal(c.Params, params); err != nil {
		return only(nil, err)
	}
	return func(yield func(any, error) bool) {
		method(ctx, params)(func(event E, err error) bool { return yield(event, err) })
	}
}

// callThrough has a program in another language make the call. Its URL is known
// only once TestMain has started it.
func callThrough(program *string) func(context.Context, call) answers {
	return func(ctx context.Context, c call) answers {
		return func(yield func(any, error) bool) {
			if err := relay(ctx, *program, c, yield); err != nil {
				yield(nil, err)
			}
		}
	}
}

func relay(ctx context.Context, program string, c any, yield func(any, error) bool) error {
	body, _ := json.Marshal(c) // plain data
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, program+"/call", strings.NewReader(string(body)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for decoder := jsontext.NewDecoder(response.Body); ; {
		var next struct {
			Answer jsontext.Value `json:"answer"`
			Error  string         `json:"error"`
		}
		switch err := json.UnmarshalDecode(decoder, &next); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case next.Error != "":
			return errors.New(next.Error)
		case !yield(next.Answer, nil):
			return nil
		}
	}
}
