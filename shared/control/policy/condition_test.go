package policy_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/policy"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// What a condition comes to: yes, no, or these words in its error.
const (
	yes       = "DENY"
	no        = "ALLOW"
	missing   = "is missing"
	wrongType = "not of the type"
	twice     = "given twice"
	rounding  = "without rounding"
	position  = "by position"
	tooLarge  = "too large"
	failed    = "could not be evaluated"
)

func denyWhen(t testing.TB, when string) *policy.Set {
	t.Helper()
	return compile(t, policy.Settings{Policies: rules{{ID: "r", When: when, Action: policy.Deny}}})
}

func outcome(set *policy.Set, hop *call.Facts) string {
	decision, err := set.Evaluate(hop)
	if err != nil {
		return err.Error()
	}
	return string(decision.Action)
}

// expect checks a condition against messages, each given as a JSON array of
// its data parts.
func expect(t *testing.T, when string, cases map[rawjson.Value]string) {
	t.Helper()
	set := denyWhen(t, when)
	for parts, want := range cases {
		var data []rawjson.Value
		for part := range parts.Elements() {
			data = append(data, part)
		}
		if got := outcome(set, refund(data...)); !strings.Contains(got, want) {
			t.Errorf("%s on %.80s: got %q, want %q", when, parts, got, want)
		}
	}
}

func TestARefundAbove500CannotSlipBy(t *testing.T) {
	expect(t, "data.exists(d, d.amount > 500)", map[rawjson.Value]string{
		rawjson.MustParse(`[{"amount":500}]`):                       no,
		rawjson.MustParse(`[{"amount":500.00}]`):                    no,
		rawjson.MustParse(`[{"amount":-0.0}]`):                      no,
		rawjson.MustParse(`[{"amount":499.99,"x":1,"X":2}]`):        no,
		rawjson.MustParse(`[{"amount":501}]`):                       yes,
		rawjson.MustParse(`[{"amount":500.01}]`):                    yes,
		rawjson.MustParse(`[{"amount":5.1E2}]`):                     yes,
		rawjson.MustParse(`[{"amount":18446744073709551615}]`):      yes,
		rawjson.MustParse(`[{"amount":100000000000000000000000}]`):  yes,
		rawjson.MustParse(`[{"Amount":501}]`):                       yes,
		rawjson.MustParse(`[{"a_mount":501}]`):                      yes,
		rawjson.MustParse(`[{"\u0061mount":501}]`):                  yes,
		rawjson.MustParse(`[{"amount":1},{"amount":501}]`):          yes,
		rawjson.MustParse(`[{"note":"hi"},{"amount":501}]`):         yes,
		rawjson.MustParse(`[{"amount":1},{"note":"hi"}]`):           missing,
		rawjson.MustParse(`[{"total":501}]`):                        missing,
		rawjson.Array():                                             missing,
		rawjson.MustParse(`[{"amount":"501"}]`):                     wrongType,
		rawjson.MustParse(`[{"amount":null}]`):                      wrongType,
		rawjson.MustParse(`[{"amount":[501]}]`):                     wrongType,
		rawjson.MustParse(`[{"amount":1,"AMOUNT":501}]`):            twice,
		rawjson.MustParse(`[{"amount":500.000000000000000000001}]`): rounding,
		rawjson.MustParse(`[{"amount":1e999}]`):                     rounding,
		rawjson.MustParse(`[[{"amount":501}]]`):                     failed,
		rawjson.MustParse(`["{\"amount\":501}"]`):                   failed,
	})
}

func TestAnAllowanceIsNotMetByLeavingDataOut(t *testing.T) {
	expect(t, "data.all(d, d.amount <= 500.0)", map[rawjson.Value]string{
		rawjson.MustParse(`[{"amount":500}]`): yes, rawjson.MustParse(`[{"amount":1},{"amount":501}]`): no, rawjson.Array(): missing,
	})
}

func TestHasMakesAFieldOptional(t *testing.T) {
	expect(t, "data.exists(d, has(d.amount) && d.amount > 500)", map[rawjson.Value]string{
		rawjson.Array(): no, rawjson.MustParse(`[{"note":1}]`): no,
		rawjson.MustParse(`[{"note":1},{"AMOUNT":501}]`): yes, rawjson.MustParse(`[{"amount":1,"Amount":2}]`): twice,
		rawjson.MustParse(`[[{"amount":501}]]`): failed, rawjson.MustParse(`["501"]`): failed,
	})
	for _, when := range []string{"size(data) == 0", "data.size() < 1", "data == []"} {
		expect(t, when, map[rawjson.Value]string{rawjson.Array(): yes, rawjson.MustParse(`[{}]`): no})
	}
}

func TestReadingByPositionNeedsExactlyOnePart(t *testing.T) {
	expect(t, "data[0].amount > 500", map[rawjson.Value]string{
		rawjson.MustParse(`[{"amount":501}]`): yes, rawjson.MustParse(`[{"amount":1}]`): no,
		rawjson.MustParse(`[{"amount":1},{"amount":501}]`): position, rawjson.Array(): missing,
	})
}

func TestEqualityFailsAcrossTypes(t *testing.T) {
	expect(t, "data[0].force == true", map[rawjson.Value]string{
		rawjson.MustParse(`[{"force":true}]`): yes, rawjson.MustParse(`[{"force":false}]`): no, rawjson.MustParse(`[{"force":null}]`): no,
		rawjson.MustParse(`[{"force":"true"}]`): wrongType, rawjson.MustParse(`[{"force":1}]`): wrongType,
	})
	expect(t, "data[0].account != 42", map[rawjson.Value]string{
		rawjson.MustParse(`[{"account":42.0}]`): no, rawjson.MustParse(`[{"account":43}]`): yes, rawjson.MustParse(`[{"account":"42"}]`): wrongType,
	})
	expect(t, "data[0].account in [41, 42]", map[rawjson.Value]string{
		rawjson.MustParse(`[{"account":42}]`): yes, rawjson.MustParse(`[{"account":43}]`): no, rawjson.MustParse(`[{"account":"42"}]`): wrongType,
	})
	expect(t, "data[0].account in {41: 'closed', 42: 'frozen'}", map[rawjson.Value]string{
		rawjson.MustParse(`[{"account":42}]`): yes, rawjson.MustParse(`[{"account":43}]`): no,
		rawjson.MustParse(`[{"account":"42"}]`): wrongType, rawjson.MustParse(`[{"account":[42]}]`): wrongType,
	})
	expect(t, "42 in data[0].accounts", map[rawjson.Value]string{
		rawjson.MustParse(`[{"accounts":["x",42]}]`): yes, rawjson.MustParse(`[{"accounts":[]}]`): no,
		rawjson.MustParse(`[{"accounts":["42",1]}]`): wrongType, rawjson.MustParse(`[{"accounts":42}]`): wrongType,
	})
	for _, when := range []string{"data[0] == {'to': [1, 2]}", "{'to': [1, 2]} == data[0]"} {
		expect(t, when, map[rawjson.Value]string{
			rawjson.MustParse(`[{"TO":[1,2.0]}]`): yes, rawjson.MustParse(`[{"to":[1]}]`): no, rawjson.MustParse(`[{"cc":[1,2]}]`): no,
			rawjson.MustParse(`[{"to":[1,"2"]}]`): wrongType, rawjson.MustParse(`[{"to":1,"To":2}]`): twice,
		})
	}
}

func TestAnAccentMatchesHoweverItIsEncoded(t *testing.T) {
	for _, when := range []string{"data[0]['pr\u00e9nom'] == 'Zo\u00eb'", "data[0]['pre\u0301nom'] in ['Zoe\u0308']"} {
		expect(t, when, map[rawjson.Value]string{
			rawjson.MustParse(`[{"pr\u00e9nom":"Zo\u00eb"}]`):   yes,
			rawjson.MustParse(`[{"pre\u0301nom":"Zoe\u0308"}]`): yes, rawjson.MustParse(`[{"pr\u00e9nom":"Zoe"}]`): no,
			rawjson.MustParse(`[{"pr\u00e9nom":"Al","pre\u0301nom":"Zo\u00eb"}]`): twice,
		})
	}
}

func TestAValueThatIsNoNumberIsNotBelowALimit(t *testing.T) {
	expect(t, "data.exists(d, double(d.price) * double(d.count) > 100)", map[rawjson.Value]string{
		rawjson.MustParse(`[{"price":"60","count":2}]`): yes, rawjson.MustParse(`[{"price":"NaN","count":2}]`): failed,
		rawjson.MustParse(`[{"price":"Inf","count":0}]`): failed,
	})
	expect(t, "data.all(d, d.total / d.count != 0.0)", map[rawjson.Value]string{rawjson.MustParse(`[{"total":0.0,"count":0.0}]`): failed})
}

func TestEachOrderingHoldsOnItsOwnSide(t *testing.T) {
	for operator, want := range map[string][3]string{"<": {yes, no, no}, "<=": {yes, yes, no}, ">=": {no, yes, yes}, ">": {no, no, yes}} {
		expect(t, "data[0] "+operator+" 2", map[rawjson.Value]string{
			rawjson.MustParse(`[1.5]`): want[0], rawjson.MustParse(`[2.0]`): want[1],
			rawjson.MustParse(`[3]`): want[2], rawjson.MustParse(`[{}]`): wrongType,
		})
	}
}

func TestObjectsBehaveAsMaps(t *testing.T) {
	for _, when := range []string{
		"'userId' in data[0] && !('other' in data[0])",
		"data[0]['user-name'].startsWith('Zoë') && data[0].userId == 7",
		"size(data[0]) == 3 && data[0].exists(name, name == 'user_id')",
		"type(data[0]) == map && type(data[0].userId) == int",
		"data[0].items.filter(i, double(i.price) * double(i.count) > 50).map(i, i.count) == [3]",
	} {
		expect(t, when, map[rawjson.Value]string{
			rawjson.MustParse(`[{"user_id":7,"user-name":"Zo\u00eb B","items":[{"price":19.99,"count":3},{"price":5,"count":1}]}]`): yes,
		})
	}
}

func TestNumbersCompareAsTheirDigitsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, limit := range []int64{0, 500, -500, 1 << 53, 1<<53 + 1, 1<<63 - 3} {
		set := denyWhen(t, fmt.Sprintf("data[0].n > %d", limit))
		for range 300 {
			fraction := []string{
				"", "", ".0", ".5", "e0", "." + strings.Repeat("0", random.IntN(25)) + "1", "." + strings.Repeat("9", 1+random.IntN(25)),
			}[random.IntN(7)]
			text := fmt.Sprint(limit+random.Int64N(5)-2) + fraction
			exact, _ := new(big.Rat).SetString(text)
			want := no
			if exact.Cmp(big.NewRat(limit, 1)) > 0 {
				want = yes
			}
			got := outcome(set, refund(rawjson.MustParse(`{"n":`+text+`}`)))
			if got != want && (fraction == "" || !strings.Contains(got, rounding)) {
				t.Fatalf("%s > %d: got %s", text, limit, got)
			}
		}
	}
}

func TestConditionsSeeTheHop(t *testing.T) {
	set := denyWhen(t, `[workspace, key, source, target, skill, operation, session] ==
		['acme', 'k1', 'planner', 'payments', 'refund', 'message/send', 's1']`)
	hop := refund()
	hop.Content = content{data: func() []rawjson.Value { t.Error("the data was read for nothing"); return nil }}
	if got := outcome(set, hop); got != yes {
		t.Errorf("got %s", got)
	}
}

func TestMetadataJoinsTheCallsAndTheMessages(t *testing.T) {
	set := denyWhen(t, "metadata.tier == 'free'")
	for params, want := range map[rawjson.Value]string{
		rawjson.MustParse(`{"metadata":{"tier":"free"}}`):                                        yes,
		rawjson.MustParse(`{"metadata":{"a":1},"message":{"metadata":{"Tier":"free"}}}`):         yes,
		rawjson.MustParse(`{"metadata":{"tier":"paid"},"message":{"metadata":{"tier":"paid"}}}`): no,
		rawjson.MustParse(`{"metadata":{"tier":"paid"},"message":{"metadata":{"tier":"free"}}}`): twice,
		rawjson.MustParse(`{"metadata":null}`):                                                   missing,
		{}:                                                                                       missing,
	} {
		hop := refund()
		hop.Content = a2a.Request{Params: params}
		if got := outcome(set, hop); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", params, got, want)
		}
	}
}

func TestARuleAboutDataPassesOverTaskCalls(t *testing.T) {
	hop := refund()
	hop.Kind, hop.Operation = call.Cancel, "tasks/cancel"
	for when, want := range map[string]string{
		"data.exists(d, d.amount > 500)": no,
		"!data.all(d, d.amount <= 500)":  no,
		"data[0].amount > 500":           no,
		"size(data) == 0":                no,
		"data.exists(d, d.amount > 500) || operation == 'tasks/cancel'": yes,
	} {
		if got := outcome(denyWhen(t, when), hop); got != want {
			t.Errorf("%s: got %s", when, got)
		}
	}
}

func order(items int) rawjson.Value {
	return rawjson.MustParse(`{"amount":20,"note":"` + strings.Repeat("x", items*10) + `","items":[` +
		strings.Repeat(`{"sku":"A-1","price":2},`, items) + `{"sku":"A-2","price":1}]}`)
}

func TestCostlyConditionsStop(t *testing.T) {
	large := rawjson.MustParse("[" + order(10_000).String() + "]")
	expect(t, "data.exists(d, d.items.exists(i, i.price > d.amount))", map[rawjson.Value]string{large: no})
	for _, when := range []string{
		"data.all(d, d.items.all(a, d.items.all(b, a.price + b.price > 0)))",
		"data.all(d, d.items.all(i, i in d.items))",
		"data.all(d, d.items.all(i, d == d))",
		"data.all(d, d.items.all(i, size(d.note) > 0))",
		"data.all(d, d.items.all(i, !d.note.matches('y+z')))",
	} {
		expect(t, when, map[rawjson.Value]string{large: tooLarge})
	}
}

func TestOneSetServesHopsAtOnce(t *testing.T) {
	set := denyWhen(t, "data.exists(d, d.amount > 500)")
	var wg sync.WaitGroup
	for part, want := range map[rawjson.Value]string{
		rawjson.MustParse(`{"amount":1}`): no, rawjson.MustParse(`{"amount":501}`): yes,
		rawjson.EmptyObject: missing, rawjson.MustParse(`{"amount":1,"Amount":1}`): twice,
	} {
		wg.Go(func() {
			for range 100 {
				if got := outcome(set, refund(part)); !strings.Contains(got, want) {
					t.Errorf("%s: got %s", part, got)
				}
			}
		})
	}
	wg.Wait()
}

// The message's one secret is in no condition, so it must be in no error.
func FuzzAConditionFailsClosedAndQuotesNothing(f *testing.F) {
	for _, when := range []string{
		"data.exists(d, d.amount > 500)", "data[0].items.map(i, i.n).exists(n, n in [1, 2.5])", "data[0] == {'a': [null]}",
		"has(metadata.who) && metadata.who.matches('^a') || size(data) in {1: 2}", "int(data[0][metadata.who]) > 0 ? true : data + [] != data",
	} {
		f.Add(when, `{"amount":501,"items":[{"n":1e0},{"N":"x"}],"a":[null]}`)
	}
	f.Fuzz(func(t *testing.T, when, data string) {
		set, err := policy.Compile(policy.Settings{Policies: rules{{ID: "r", When: when, Action: policy.Warn}}})
		if _, located := errors.AsType[*field.Error](err); err != nil && !located {
			t.Fatalf("the error names no setting: %v", err)
		}
		part, malformed := rawjson.Parse([]byte(data))
		if err != nil || malformed != nil {
			return
		}
		hop := refund(part)
		hop.Content = content{a2a.Request{Params: rawjson.MustParse(`{"metadata":{"who":"s3cret"}}`)}, hop.Content.Data}
		decision, err := set.Evaluate(hop)
		if (err != nil) != (decision.Action == policy.Deny) ||
			err != nil && (!errors.Is(err, refusal.PolicyError) || strings.Contains(err.Error(), "s3cret")) {
			t.Fatalf("got %+v, %v", decision, err)
		}
	})
}

func FuzzANumberComparesAsItsDigitsDo(f *testing.F) {
	f.Add("500.000000000000000000001", int64(500))
	f.Add("-92233720368547758e2", int64(math.MinInt64))
	f.Add("9007199254740993", int64(1<<53))
	set := denyWhen(f, "data[0].n > data[0].limit")
	f.Fuzz(func(t *testing.T, text string, limit int64) {
		n, err := rawjson.Parse([]byte(text))
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); err != nil || !n.IsNumber() || len(exponent) > 4 {
			return
		}
		want := no
		if exact, _ := new(big.Rat).SetString(n.String()); exact.Cmp(big.NewRat(limit, 1)) > 0 {
			want = yes
		}
		if got := outcome(set, refund(rawjson.MustParse(fmt.Sprintf(`{"n":%s,"limit":%d}`, n, limit)))); got != want &&
			!strings.Contains(got, rounding) {
			t.Fatalf("%s > %d: got %s", n, limit, got)
		}
	})
}

func BenchmarkCondition(b *testing.B) {
	for _, c := range []struct {
		name, when string
		items      int
	}{
		{"refund/1KB", "data.exists(d, d.amount > 500)", 30},
		{"refund/3MB", "data.exists(d, d.amount > 500)", 90_000},
		{"items/1000", "data.exists(d, d.items.exists(i, i.price > d.amount))", 1000},
		{"items/10000", "data.exists(d, d.items.exists(i, i.price > d.amount))", 10_000},
		{"limit", "data.all(d, d.items.all(a, d.items.all(b, a.price + b.price > 0)))", 1000},
	} {
		b.Run(c.name, func(b *testing.B) {
			set, hop := denyWhen(b, c.when), refund(order(c.items))
			b.ReportAllocs()
			for b.Loop() {
				outcome(set, hop)
			}
		})
	}
}
