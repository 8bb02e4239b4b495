package peer_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
	"github.com/hopgate/hopgate/shared/protocol/peer/peertest"
)

func TestEachAgentPresentsItsOwnCurrentCertificate(t *testing.T) {
	oldCertificate, oldKey := peertest.SelfSigned(t, "old")
	newCertificate, newKey := peertest.SelfSigned(t, "new")
	url, ca := peertest.PrivateServer(t, func(w http.ResponseWriter, r *http.Request) {
		write(w, r.TLS.PeerCertificates[0].Subject.CommonName+r.Header.Get("Authorization"))
	}, oldCertificate, newCertificate)
	client := peer.New(&egress.Guard{Rules: devRules}, nil)
	defer client.Close()
	r := peer.Request{Method: http.MethodPost, URL: url, DelegatedToken: "user"}

	for _, c := range []struct {
		mode             peer.Mode
		credential, want string
	}{
		{peer.Stored, oldCertificate + oldKey, "old"},
		{peer.Stored, "\ufeff" + strings.ReplaceAll(newKey+newCertificate, "\n", "\r\n"), "new"},
		{peer.Delegated, newCertificate + newKey, "newBearer user"},
	} {
		target := peer.Target{Agent: "a", Auth: peer.Auth{Mode: c.mode, Scheme: peer.MutualTLS, CA: ca}, Credential: c.credential}
		if got, err := fetch(t.Context(), client, target, r); got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
	_, err := client.Do(t.Context(), peer.Target{Agent: "b", Auth: peer.Auth{CA: ca}}, r)
	wantRefusal(t, err, refusal.PeerAuthFailed, "client certificate")
	_, err = client.Do(t.Context(), peer.Target{Agent: "c"}, r)
	wantRefusal(t, err, refusal.PeerUnreachable, "not trusted")
}

func TestAnIssuerMayBeUnderTheAgentsAuthority(t *testing.T) {
	url, ca := peertest.PrivateServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		write(w, `{"access_token":"t1","shown":"`+r.Header.Get("Authorization")+`"}`)
	})
	target := granted()
	target.Auth.TokenURL, target.Auth.CA = url, ca
	got, err := fetch(t.Context(), peer.New(&egress.Guard{Rules: devRules}, nil), target, peer.Request{URL: url})
	if !strings.Contains(got, "Bearer t1") {
		t.Errorf("got %q, %v", got, err)
	}
}
