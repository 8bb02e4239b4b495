package peer_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/protocol/peer/peertest"
)

func TestValidateNamesTheFaultySetting(t *testing.T) {
	const grant = `"scheme":"oauth2","client-id":"c",`
	for settings, want := range map[string]string{
		``:                   "",
		`"mode":"delegated"`: "",
		`"header":"X-Key"`:   "",
		`"client-id":"c"`:    "token-url",
		`"scheme":"api-key","header":"Authorization"`:                              "",
		`"scheme":"sigv4","region":"us-east-1","service":"lambda"`:                 "",
		`"scheme":"openid connect","client-id":"c","issuer":"https://id.example"`:  "",
		grant + `"token-url":"https://id.example/token","scopes":["a"]`:            "",
		`"scheme":"http","header":"X-Key"`:                                         "header",
		`"mode":"delegated","username":"u"`:                                        "username",
		`"header":"X-Key: secret"`:                                                 "header",
		`"header":"content-type"`:                                                  "header",
		`"header":"X-Key","query":"key"`:                                           "query",
		`"query":"key=secret"`:                                                     "query",
		`"username":"u:secret"`:                                                    "username",
		`"ca":"ca.pem"`:                                                            "ca",
		`"region":"us-east-1"`:                                                     "region",
		`"scheme":"sigv4","service":"lambda"`:                                      "region",
		`"scheme":"sigv4","region":"us-east-1"`:                                    "service",
		`"scheme":"sigv4","mode":"delegated"`:                                      "scheme",
		`"scheme":"oauth2","token-url":"https://id.example"`:                       "client-id",
		grant + `"audience":"a"`:                                                   "token-url",
		grant + `"token-url":"http://id.example/secret"`:                           "token-url",
		grant + `"issuer":"https://10.0.0.1"`:                                      "issuer",
		grant + `"issuer":"https://id.example?secret"`:                             "issuer",
		grant + `"issuer":"https://id.example","token-url":"https://id.example/t"`: "issuer",
	} {
		var auth peer.Auth
		if err := json.Unmarshal([]byte("{"+settings+"}"), &auth); err != nil {
			t.Fatal(err)
		}
		err := auth.Validate(egress.Rules{})
		got, _ := errors.AsType[*field.Error](err)
		if (err == nil) != (want == "") || err != nil && (got.Path != want || strings.Contains(got.Problem, "secret")) {
			t.Errorf("%s: got %v, want a problem with %q", settings, err, want)
		}
	}
}

func TestCheckCredential(t *testing.T) {
	certificate, key := peertest.SelfSigned(t, "a")
	_, otherKey := peertest.SelfSigned(t, "b")
	for i, c := range []struct {
		auth             peer.Auth
		credential, want string
	}{
		{peer.Auth{}, "", ""},
		{peer.Auth{}, "secret", ""},
		{peer.Auth{}, certificate + key, ""},
		{peer.Auth{Mode: peer.Delegated, Scheme: peer.HTTP}, "", ""},
		{peer.Auth{Scheme: peer.HTTP}, "secret\r\n", ""},
		{peer.Auth{Scheme: peer.MutualTLS}, key + certificate, ""},
		{peer.Auth{Scheme: peer.HTTP}, " \n", "missing"},
		{peer.Auth{Scheme: peer.HTTP}, "secret\nsecret", "control character"},
		{peer.Auth{Scheme: peer.APIKey}, "secret\x00", "control character"},
		{peer.Auth{Scheme: peer.APIKey}, strings.Repeat("secret", 10_000), "too long"},
		{peer.Auth{Scheme: peer.None}, "secret", "never be sent"},
		{peer.Auth{Mode: peer.Delegated}, "secret", "never be sent"},
		{peer.Auth{Scheme: peer.MutualTLS}, certificate, "private key"},
		{peer.Auth{Scheme: peer.MutualTLS}, certificate + otherKey, "private key"},
	} {
		err := c.auth.CheckCredential(c.credential)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}
