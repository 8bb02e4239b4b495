package integration

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

func TestEachSchemePresentsTheStoredCredentialAndNeverTheKey(t *testing.T) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("svc:"+credential))
	for auth, want := range map[string][2]string{
		"scheme: API_KEY":                   {"X-Api-Key", credential},
		"scheme: API_KEY, header: X-Secret": {"X-Secret", credential},
		"scheme: HTTP":                      {"Authorization", "Bearer " + credential},
		"scheme: HTTP, username: svc":       {"Authorization", basic},
		"scheme: OAUTH2":                    {"Authorization", "Bearer " + credential},
		"scheme: OPENID_CONNECT":            {"Authorization", "Bearer " + credential},
	} {
		t.Run(auth, func(t *testing.T) {
			w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {`+auth+`, credential-env: CREDENTIAL}}]`)
			w.send(hello, header("Cookie", "mine"), header("X-Delegated-Authorization", "Bearer mine")).ok()
			seen := w.peer.last().Header
			equal(t, want[0], seen.Get(want[0]), want[1])
			if all := fmt.Sprint(seen); strings.Contains(all, w.secrets["planner"]) || strings.Contains(all, "mine") {
				t.Errorf("the peer saw the caller's own headers: %s", all)
			}
			equal(t, "the listing shows the credential", strings.Contains(w.cli("agents", "list", "--json"), credential), false)
		})
	}
}

func TestAClientCredentialsGrantGivesTheBearerToken(t *testing.T) {
	w := newWorld(t, `
agents:
  - id: researcher
    endpoint: $PEER/a2a
    protocol: "0.3"
    auth: {scheme: OAUTH2, token-url: $PEER/token, client-id: gateway, credential-env: CREDENTIAL}`)
	w.peer.serves("/token", `{"access_token":"granted-token","token_type":"Bearer","expires_in":3600}`)
	w.send(hello).ok()
	equal(t, "Authorization", w.peer.last().Header.Get("Authorization"), "Bearer granted-token")
	w.wantNowhere("granted-token", credential)
}

func TestAnIssuersOutageSpendsNeitherAKeyNorACap(t *testing.T) {
	w := newWorld(t, `
caps: {daily: 1}
agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "0.3", auth: {scheme: OAUTH2, token-url: $PEER/token, client-id: c, credential-env: CREDENTIAL}}]`)
	w.peer.plays(func(rw http.ResponseWriter, _ peerCall) { rw.WriteHeader(http.StatusServiceUnavailable) })
	key := header("Idempotency-Key", "order-7")
	w.send(hello, key).refused(502, "A2A_PEER_UNREACHABLE", "issuer answered HTTP 503")
	w.peer.answers(working)
	w.peer.serves("/token", `{"access_token":"granted-token"}`)
	w.send(hello, key).ok()
	equal(t, "the messages at the peer", w.messagesAtPeer(), 1)
}

func TestNoAnswerShowsTheCallerWhatThePeerWasShown(t *testing.T) {
	const stored, grant = ", credential-env: CREDENTIAL", "token-url: $PEER/token, client-id: c"
	for auth, want := range map[string]string{
		"scheme: API_KEY" + stored:             "got [credential]",
		"scheme: API_KEY, query: key" + stored: "got key=[credential]",
		"scheme: HTTP" + stored:                "got Bearer [credential]",
		"scheme: HTTP, username: svc" + stored: "got Basic [credential]",
		"scheme: OAUTH2, " + grant + stored:    "got Bearer [credential]",
		"scheme: GATEWAY_JWT":                  "got Bearer [credential]",
	} {
		t.Run(auth, func(t *testing.T) {
			t.Parallel()
			w := worldOn(t, deployment)
			w.env["CREDENTIAL"] = `stored/credential+"0123456789&=`
			w.apply(`agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "0.3", auth: {` + auth + `}}]`)
			w.peer.serves("/token", `{"access_token":"granted-token-0123456789","token_type":"Bearer"}`)
			w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
				quoted := rawjson.String("got " + call.Header.Get("Authorization") + call.Header.Get("X-API-Key") + call.URL.RawQuery).String()
				parts := `[{"kind":"text","text":` + quoted + `},{"kind":"text","text":` + strings.ReplaceAll(quoted, "/", `\/`) + `}]`
				message := `{"kind":"message","messageId":"m","role":"agent","parts":` + parts + `}`
				if call.body.Get("method").Text() == "message/stream" {
					call.emit(rw, message)
					return
				}
				fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.body.Get("id"), message)
			})
			for what, body := range map[string]string{"reply": w.send(hello).ok().body, "stream": w.streamHello().body} {
				equal(t, "the struck texts in the "+what+" "+body, strings.Count(body, `"`+want+`"`), 2)
			}
		})
	}
}

func TestAnErrorThatQuotesACredentialOfDigitsIsWithheld(t *testing.T) {
	t.Parallel()
	w := worldOn(t, deployment)
	w.env["CREDENTIAL"] = "12345678901234567890"
	w.apply(`agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {scheme: API_KEY, credential-env: CREDENTIAL}}]`)
	w.peer.plays(func(rw http.ResponseWriter, call peerCall) {
		fmt.Fprintf(rw, `{"error":{"code":-32000,"message":"No","data":%s}}`, call.Header.Get("X-API-Key"))
	})
	w.send(hello).refused(502, "A2A_PEER_INVALID_RESPONSE", "quotes its credential")
}

func TestADelegatedTokenIsPassedOnAndOnlyItsFingerprintKept(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {mode: DELEGATED}, forward-headers: [X-User]}]`)
	const token = "the-users-own-token"
	w.send(hello).refused(401, "A2A_DELEGATED_TOKEN_REQUIRED")
	w.peer.wantCalls(0)
	var r *response
	for _, name := range []string{"X-Delegated-Authorization", "X-DVARA-Delegated-Authorization"} {
		r = w.send(hello, header(name, "Bearer "+token), header("X-User", "u-1")).ok()
		equal(t, "Authorization", w.peer.last().Header.Get("Authorization"), "Bearer "+token)
		equal(t, "the allowed header", w.peer.last().Header.Get("X-User"), "u-1")
	}
	sum, events := sha256.Sum256([]byte(token)), w.trail().of(r)
	equal(t, "the fingerprint", events[audit.DelegationRecorded].TokenFingerprint, fmt.Sprintf("sha256:%x", sum[:16]))
	equal(t, "what was presented", events[audit.HopResult].AuthPresented, "DELEGATED_BEARER")
	w.wantNowhere(token)
}

func TestTheGatewayKeyReachesThePeerByNoOtherRoad(t *testing.T) {
	w := newWorld(t, `agents: [{id: researcher, endpoint: $PEER, protocol: "0.3", auth: {mode: DELEGATED}, forward-headers: [X-User]}]`)
	key, delegated := w.secrets["planner"], header("X-Delegated-Authorization", "Bearer token")
	for _, name := range []string{"X-Delegated-Authorization", "X-User", "X-Session-Id", "X-Trace-Id"} {
		w.send(hello, delegated, header(name, "Bearer "+key)).refused(400, "A2A_INVALID_REQUEST", "gateway key")
	}
	w.send(say(key, "Hello"), delegated).refused(400, "A2A_INVALID_REQUEST", "gateway key")
	w.peer.wantCalls(0)
	w.wantNowhere(key)
}

func TestAStoredCredentialStaysWithItsEndpoint(t *testing.T) {
	const settings = `agents: [{id: researcher, endpoint: $PEER/a2a, protocol: "0.3", auth: {scheme: HTTP, credential-env: CREDENTIAL}}]`
	w := newWorld(t, settings)
	w.peer.plays(func(w http.ResponseWriter, call peerCall) {
		fmt.Fprintf(w, `{"error":{"code":-32000,"message":"I dislike %s"}}`, call.Header.Get("Authorization"))
	})
	contains(t, "an error that quotes the credential", w.send(hello).body, "I dislike Bearer [credential]")

	clear(w.env)
	output, _ := w.tryCLI("apply", w.save(w.file(settings)))
	contains(t, "applying without the variable", output, "no change", "keeps its stored credential")
	_, err := w.tryCLI("apply", w.save(w.file(strings.Replace(settings, "/a2a", "/elsewhere", 1))))
	contains(t, "moving the endpoint without the variable", err, "CREDENTIAL is empty or not set")
}
