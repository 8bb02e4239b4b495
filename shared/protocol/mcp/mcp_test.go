package mcp_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

func parse(body string, header http.Header) (mcp.Request, error) {
	return mcp.ParseRequest(http.MethodPost, header, []byte(body))
}

func request(t testing.TB, method, params string) mcp.Request {
	t.Helper()
	r, err := parse(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params), nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWhatAServerCouldReadOtherwiseIsRefused(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call",`
	for body, want := range map[string]*refusal.Kind{
		call + `"Method":"ping","params":{"name":"a"}}`:                                       refusal.InvalidJSON,
		call + `"params":{"name":"a","arguments":{},"Arguments":{"x":1}}}`:                    refusal.InvalidJSON,
		call + `"params":{"name":"a","_meta":{},"meta":{"x":1}}}`:                             refusal.InvalidJSON,
		call + `"params":{"name":"a","_meta":{"delegation":{},"Delegation":{"hop":1}}}}`:      refusal.InvalidJSON,
		call + `"params":{"name":"a"},"result":{}}`:                                           refusal.InvalidRequest,
		call + `"params":["a"]}`:                                                              refusal.InvalidParams,
		call + `"params":{"name":["a"]}}`:                                                     refusal.InvalidParams,
		call + `"params":{"name":"a\u0000b"}}`:                                                refusal.InvalidParams,
		call + `"params":{"name":"a","arguments":"{}"}}`:                                      refusal.InvalidParams,
		`{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"a"}}`:             refusal.InvalidRequest,
		`{"jsonrpc":"2.0","id":1,"method":"Tools/Call","params":{"name":"a"}}`:                refusal.MethodNotFound,
		`{"jsonrpc":"2.0","id":1,"method":"notifications/run"}`:                               refusal.MethodNotFound,
		`{"jsonrpc":"2.0","id":1,"method":"session/end"}`:                                     refusal.MethodNotFound,
		`{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"taskId":"a","task_id":"b"}}`: refusal.InvalidJSON,
	} {
		if _, err := parse(body, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v; want %s", body, err, want.Code)
		}
	}
}

func TestAURIIsAlsoJudgedInItsPlainestForm(t *testing.T) {
	for uri, want := range map[string]string{
		"file:///a/b.txt":             "file:///a/b.txt",
		"https://h/a/?q=../x#%2e":     "https://h/a/?q=../x#%2e",
		"urn:isbn:1":                  "urn:isbn:1",
		"demo://h":                    "demo://h",
		"file:///a/../../b":           "file:///b",
		`file:///a\..%5Cb`:            "file:///b",
		"file://localhost//a/./%62":   "file:///a/b",
		"file:/a":                     "file:///a",
		"file:///caf\u00e9 100%":      "file:///caf%C3%A9%20100%25",
		"file:///cafe%CC%81/%2E%2e/x": "file:///x",
	} {
		skills := request(t, "resources/read", fmt.Sprintf(`{"uri":%q}`, uri)).Skills()
		if !slices.Equal(skills, slices.Compact([]string{uri, want})) {
			t.Errorf("%s is judged as %q; want it and %s", uri, skills, want)
		}
	}
}

func TestAPlainURIStaysAsItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"/", "//", "..", ".", "%2e", "%2F", "%", "%25", "a", " ", "é", `\`, "%3F"}
	plain := func(uri string) string {
		skills := request(t, "resources/read", `{"uri":`+rawjson.String(uri).String()+`}`).Skills()
		return skills[len(skills)-1]
	}
	for range 5000 {
		uri := "file:///"
		for range random.IntN(8) {
			uri += pieces[random.IntN(len(pieces))]
		}
		if once := plain(uri); plain(once) != once || strings.Contains(once+"/", "/../") {
			t.Fatalf("%q became %q, and then %q", uri, once, plain(once))
		}
	}
}

func TestAMirroredHeaderAgreesWithItsEditedBody(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", " ", "=?base64?", "?=", "世", "\n", "4.0", `"`}
	text := func() (s string) {
		for range 1 + random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	call := func(value string) mcp.Request {
		return request(t, "tools/call", `{"name":"a","arguments":{"list":[[],{}],"in":{"it":`+rawjson.String(value).String()+`}}}`)
	}
	for range 2000 {
		was, is := text(), text()
		came := http.Header{"Mcp-Param-It": {"=?base64?" + base64.StdEncoding.EncodeToString([]byte(was)) + "?="}}
		sent, edited := http.Header{}, call(is)
		edited.Mirror(sent, came, call(was))
		if _, err := parse(edited.Body.String(), sent); err != nil || !httpguts.ValidHeaderFieldValue(sent["Mcp-Param-It"][0]) {
			t.Fatalf("%q edited to %q went as %q: %v", was, is, sent, err)
		}
	}
}

func TestOnlyWhatIsAskedForMakesARepeat(t *testing.T) {
	first := request(t, "tools/call", `{"name":"a","arguments":{"x":1,"y":2}}`)
	for params, same := range map[string]bool{
		`{"arguments":{"y":2,"x":1.0},"name":"a","_meta":{"progressToken":7,"traceparent":"t","io.modelcontextprotocol/clientInfo":{}}}`: true,
		`{"name":"a","arguments":{"x":1,"y":3}}`:                          false,
		`{"name":"b","arguments":{"x":1,"y":2}}`:                          false,
		`{"name":"a","arguments":{"x":1,"y":2},"inputResponses":{"q":1}}`: false,
		`{"name":"a","arguments":{"x":1,"y":2},"_meta":{"tenant":"b"}}`:   false,
	} {
		if got := request(t, "tools/call", params).Fingerprint() == first.Fingerprint(); got != same {
			t.Errorf("%s is a repeat: %t; want %t", params, got, same)
		}
	}
}

func TestAMessageThatIsBothRequestAndResponseIsRefused(t *testing.T) {
	for _, body := range []string{
		`{"id":1,"method":"notifications/progress","result":{"tools":[]}}`, `{"id":1,"result":{},"error":{"code":1}}`,
		`{"id":1,"result":{},"Result":{"tools":[]}}`, `{"id":1}`, `[]`,
	} {
		if _, err := mcp.ParseMessage([]byte(body)); !errors.Is(err, refusal.PeerInvalidReply) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

// FuzzParseRequest holds that whatever is accepted can be governed, and is accepted again as it is sent on.
func FuzzParseRequest(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"x":[1,{"y":"z"}]},"_meta":{"progressToken":1}}}`,
		"z", `{"id":1,"result":{"task":{}}}`)
	f.Add(`{"jsonrpc":"2.0","id":"a","method":"resources/read","params":{"uri":"file:///a/../%2e","requestState":"s"}}`,
		"", `{"id":"a","result":{"contents":[{}]}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"taskIds":["t"]}}}`, "", `{"method":"m"}`)
	f.Fuzz(func(t *testing.T, body, param, answer string) {
		came := http.Header{}
		if param != "" {
			came.Set("Mcp-Param-X", param)
		}
		r, err := parse(body, came)
		if err != nil {
			if _, refused := r.Refuse(refusal.From(err), "", 0); refused.IsZero() {
				t.Error("the refusal has no body")
			}
			return
		}
		if r.Heading().Kind == 0 || r.Heading().Kind == call.Send && len(r.Skills()) == 0 {
			t.Errorf("no rule could judge %+v", r)
		}
		sent := http.Header{}
		r.Mirror(sent, came, r)
		if again, err := parse(r.Body.String(), sent); err != nil || again.Fingerprint() != r.Fingerprint() {
			t.Errorf("it is sent on as %s with %v: %v", r.Body, sent, err)
		}
		for _, made := range []rawjson.Value{r.Payload(), r.Shown()} {
			if _, err := rawjson.AdoptOwn([]byte(made.String())); err != nil {
				t.Errorf("%s: %v", made, err)
			}
		}
		if m, err := mcp.ParseMessage([]byte(answer)); err == nil && m.Answers(r) && r.News(m.To(r)).Failed == m.Error.IsZero() {
			t.Errorf("the news of %s is wrong", answer)
		}
	})
}
