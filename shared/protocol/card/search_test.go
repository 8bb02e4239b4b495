package card_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

func TestOnlyAnAnswerThatProvesACardWrongIsRemembered(t *testing.T) {
	edited := func(old, with string) rawjson.Value {
		return rawjson.MustParse(strings.Replace(card10.String(), old, with, 1))
	}
	for name, c := range map[string]struct {
		card  rawjson.Value
		op    a2a.Operation
		codes []int64 // of the answers in turn; zero for a result
		want  string  // the versions tried, the code given, and the version of the next call
	}{
		"a wrong version":       {card10, a2a.GetTask, []int64{-32601, 0}, "[1.0 0.3] 0 0.3"},
		"an unknown task":       {card03, a2a.GetTask, []int64{-32009, -32001}, "[0.3 1.0] -32001 1.0"},
		"a wrong revision":      {edited(`"1.0"`, `"1.1"`), a2a.GetTask, []int64{-32009, 0}, "[1.1 1.0] 0 1.0"},
		"an optional operation": {card03, a2a.ListTasks, []int64{-32601, 0}, "[0.3 1.0] 0 0.3"},
		"a caller's own fault":  {card10, a2a.GetTask, []int64{-32600, 0}, "[1.0 0.3] 0 1.0"},
		"another error":         {card03, a2a.GetTask, []int64{-32601, -32602}, "[0.3 1.0] -32602 0.3"},
		"neither version":       {card03, a2a.GetTask, []int64{-32601, -32600}, "[0.3 1.0] -32601 0.3"},
		"a tenant":              {edited(`"1.0"`, `"1.0","tenant":"t"`), a2a.GetTask, []int64{-32601}, "[1.0] -32601 1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				r.publish(c.card)
				declared := must(r.Interface(t.Context(), r.agent, a2a.V10))
				search, tried := r.Search(&r.agent, c.op, declared, ""), []a2a.Version(nil)
				for again := true; again; {
					reply := jsonrpc.NewResult(rawjson.Null, rawjson.EmptyObject)
					if code := c.codes[len(tried)]; code != 0 {
						reply = jsonrpc.NewError(rawjson.Null, rawjson.EmptyObject.With(rawjson.Int(code), "code"))
					}
					tried = append(tried, search.To.Announced())
					again = search.Again(t.Context(), 200, reply, nil)
				}
				code, _ := search.Reply.Error.Get("code").Int()
				if got := fmt.Sprint(tried, " ", code, " ", must(r.Interface(t.Context(), r.agent, a2a.V10)).Announced()); got != c.want {
					t.Errorf("got %s; want %s", got, c.want)
				}
				time.Sleep(defaults.CardCache)
				if got := must(r.Interface(t.Context(), r.agent, a2a.V10)); got != declared {
					t.Errorf("once the card has expired: %+v", got)
				}
			})
		})
	}
}

func TestAnAgentThatRejectsMessagesIsSeldomProbed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.publish(card10)
		r.answer("/a2a/tock", 200, `{"error":{"code":-32001}}`)
		declared := must(r.Interface(t.Context(), r.agent, a2a.V10))
		rejection := jsonrpc.NewError(rawjson.Null, rawjson.MustParse(`{"code":-32600}`))
		for range 2 {
			before := len(r.seen())
			for range 5 {
				if search := r.Search(&r.agent, a2a.Send, declared, ""); search.Again(t.Context(), 200, rejection, nil) {
					t.Error("the message is to be sent again")
				}
			}
			if probes := len(r.seen()) - before; probes != 1 {
				t.Errorf("%d probes; want 1", probes)
			}
			time.Sleep(defaults.CardRetry)
		}
	})
}

func TestAnAgentThatStartsAfterTheGatewayHasItsCardReadAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.publish(card10)
		for _, down := range []bool{true, false} {
			r.down.Store(down)
			if _, err := r.Public(t.Context(), r.agent, false); (err != nil) != down {
				t.Errorf("down %t: %v", down, err)
			}
		}
	})
}
