package integration

import (
	"fmt"
	"testing"

	"github.com/hopgate/hopgate/shared/protocol/peer/peertest"
)

func TestMutualTLSReachesAPeerUnderAPrivateAuthority(t *testing.T) {
	t.Parallel()
	w := worldOn(t, deployment)
	certificate, key := peertest.SelfSigned(t, "gateway")
	strangers, strangersKey := peertest.SelfSigned(t, "stranger")
	w.env["KNOWN"], w.env["UNKNOWN"] = certificate+key, strangers+strangersKey

	url, ca := peertest.PrivateServer(t, w.peer.ServeHTTP, certificate)
	w.peer.serves("/.well-known/agent-card.json", `{"name":"R","protocolVersion":"0.3.0","url":"`+url+`/a2a"}`)
	w.apply(fmt.Sprintf(`
agents:
  - {id: researcher, endpoint: "%[1]s/a2a", auth: {scheme: MUTUAL_TLS, credential-env: KNOWN, ca: %[2]q}}
  - {id: stranger, endpoint: "%[1]s/a2a", protocol: "0.3", auth: {scheme: MUTUAL_TLS, credential-env: UNKNOWN, ca: %[2]q}}
  - {id: untrusted, endpoint: "%[1]s/a2a", protocol: "0.3", auth: {scheme: MUTUAL_TLS, credential-env: KNOWN}}`,
		url, ca))

	r := w.send(hello).ok()
	equal(t, "the certificate at the peer", w.peer.last().TLS.PeerCertificates[0].Subject.CommonName, "gateway")
	equal(t, "Authorization", w.peer.last().Header.Get("Authorization"), "")
	w.post("/a2a/untrusted/message:send", hello).refused(502, "A2A_PEER_UNREACHABLE", "not trusted")
	equal(t, "the status for an unknown certificate", w.post("/a2a/stranger/message:send", hello).status, 502)
	w.peer.wantCalls(1)
	contains(t, "what was presented", w.trail().of(r), "MUTUAL_TLS")
	w.wantNowhere(key[30:80])
}
