package envelope_test

import (
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/envelope"
)

func TestMoneyIsExact(t *testing.T) {
	for text, want := range map[string]string{
		`2`: "2", `10.10`: "10.1", `"0.07"`: "0.07", `1e-7`: "0.0000001",
		`0.30000000000000004`: "0.3", `999999.999999999`: "999999.999999999", `0`: "0",
		`-1`: "", `1e99`: "", `"1/3"`: "", `true`: "",
	} {
		var m envelope.Money
		if err := m.UnmarshalJSON([]byte(text)); (err != nil) != (want == "") || err == nil && m.String() != want {
			t.Errorf("%s read as %v, %v; want %q", text, m, err, want)
		}
	}
}

func TestAWholeNumberMayBeWrittenAsADouble(t *testing.T) {
	e, err := envelope.Parse(rawjson.MustParse(`{"max_hops":3.0,"budget":{"tokens":4e4,"money_usd":2.0,"max_fanout":null}}`))
	if got := e.JSON(); err != nil || got.String() != `{"max_hops":3,"budget":{"tokens":40000,"money_usd":2}}` {
		t.Errorf("got %s, %v", got, err)
	}
	for text, want := range map[rawjson.Value]bool{
		rawjson.MustParse(`{"tokens":1200.0}`): true, rawjson.MustParse(`{"tokens":1200.5}`): false,
		rawjson.MustParse(`{"tokens":-1}`): false, rawjson.MustParse(`{"tokens":1e30}`): false,
	} {
		if n, stated := envelope.ParseUsage(text).Of(envelope.Tokens); stated != want || stated && n != 1200 {
			t.Errorf("%s read as %d, %t", text, n, stated)
		}
	}
}

func TestAMalformedEnvelopeNamesItsFaultAndQuotesNothing(t *testing.T) {
	for text, want := range map[rawjson.Value]string{
		rawjson.MustParse(`{"deadline":"secret"}`):             "deadline must be an RFC 3339 time",
		rawjson.MustParse(`{"budget":{"tokens":1.5}}`):         "budget/tokens must be a whole number",
		rawjson.MustParse(`{"budget":{"money_usd":"secret"}}`): "budget/money_usd must be a decimal",
		rawjson.MustParse(`{"budget":{"secret":1}}`):           "budget takes only",
		rawjson.MustParse(`{"secret":1}`):                      "the envelope takes only",
		rawjson.MustParse(`{"max_hops":1,"maxHops":9}`):        "twice",
		rawjson.MustParse(`{"max_hops":0}`):                    "max_hops must be from 1",
		rawjson.MustParse(`{"title":"secret\u001b"}`):          "control characters",
	} {
		if _, err := envelope.Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzWhatIsForwardedIsWhatWasRead(f *testing.F) {
	f.Add(`{"root_task_id":"r","hop":1,"authority_scope":[],"budget":{"tokens":5,"money_usd":"1e-3"},"deadline":"2030-01-01T00:00:00+01:00"}`)
	f.Add(`{"parent_task_id":["a"],"budget":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := rawjson.Parse([]byte(text))
		if err != nil {
			return
		}
		e, err := envelope.Parse(value)
		if err != nil {
			if !errors.Is(err, refusal.EnvelopeInvalid) && !errors.Is(err, refusal.ParentMismatch) {
				t.Fatal(err)
			}
			return
		}
		if again, err := envelope.Parse(e.JSON()); err != nil || again.JSON() != e.JSON() {
			t.Fatalf("%s came back as %s, %v", e.JSON(), again.JSON(), err)
		}
	})
}

func FuzzUsageIsReadExactlyOrNotAtAll(f *testing.F) {
	f.Add("1200.0", "0.04")
	f.Add("1e15", "999999.9999999999")
	f.Fuzz(func(t *testing.T, tokens, money string) {
		text, err := rawjson.Parse([]byte(`{"tokens":` + tokens + `,"money_usd":` + money + `}`))
		if err != nil {
			return
		}
		for r, unit := range map[envelope.Resource]int64{envelope.Tokens: 1, envelope.Dollars: int64(envelope.Dollar)} {
			n, stated := envelope.ParseUsage(text).Of(r)
			if !stated {
				continue
			}
			exact, ok := new(big.Rat).SetString(strings.Trim(text.Get(string(r)).String(), `"`))
			if !ok || n < 0 || n > envelope.MaxTokens || exact.Cmp(big.NewRat(n, unit)) < 0 || exact.Cmp(big.NewRat(n+1, unit)) >= 0 {
				t.Fatalf("the %s of %s was read as %d", r, text, n)
			}
		}
	})
}
