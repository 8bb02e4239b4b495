package transport

import (
	"context"
	"iter"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/proto03"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// overProto03 is a binding of 0.3 that carries the messages of its proto file.
// It converts by way of 1.0, since those messages are nearly 1.0's.
type overProto03 struct{ carrier }

// A carrier sends the ProtoJSON of the message for a 1.0 request. The results
// in its answer are ProtoJSON too, and the errors are 1.0's.
type carrier interface {
	carry(ctx context.Context, c *Call, request a2a.Request, message rawjson.Value) (Answer, error)
}

func (t overProto03) Open(ctx context.Context, c *Call) (Answer, error) {
	request, err := translate.Request(c.Request, a2a.V10)
	if err != nil {
		return nil, peer.NotSent(err)
	}
	message, err := proto03.Request(request)
	if err != nil {
		return nil, peer.NotSent(err)
	}
	answer, err := t.carry(ctx, c, request, message)
	if err != nil {
		return nil, err
	}
	return proto03Answer{answer, request}, nil
}

type proto03Answer struct {
	carried Answer
	request a2a.Request // in 1.0
}

func (a proto03Answer) Reply() (jsonrpc.Reply, error) { return a.convert(a.carried.Reply()) }

func (a proto03Answer) Events() iter.Seq2[jsonrpc.Reply, error] {
	return func(yield func(jsonrpc.Reply, error) bool) {
		for event, err := range a.carried.Events() {
			if !yield(a.convert(event, err)) {
				return
			}
		}
	}
}

func (a proto03Answer) convert(reply jsonrpc.Reply, err error) (jsonrpc.Reply, error) {
	if err != nil {
		return jsonrpc.Reply{}, err
	}
	final := reply.Result.Get("statusUpdate", "final") == rawjson.True // which 1.0 has no place for
	if reply.Error.IsZero() {
		reply = jsonrpc.NewResult(a.request.ID, proto03.Result(a.request, reply.Result))
	}
	if reply, err = translate.Reply(a.request.Op, reply, a2a.V10, a2a.V03); err == nil && final {
		reply = jsonrpc.NewResult(a.request.ID, reply.Result.With(rawjson.True, "final"))
	}
	return reply, err
}
