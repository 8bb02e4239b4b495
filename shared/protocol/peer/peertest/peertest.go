// Package peertest gives tests certificates, and peers that ask for them.
package peertest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// SelfSigned returns a new client certificate and its key, as PEM.
func SelfSigned(t testing.TB, name string) (certificate, key string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return asPEM("CERTIFICATE", der), asPEM("PRIVATE KEY", keyDER)
}

// PrivateServer runs handler under an authority of its own, which it returns as
// PEM. If any client certificates are given, a caller must present one of them.
func PrivateServer(t testing.TB, handler http.HandlerFunc, clients ...string) (url, ca string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // tests make handshakes fail
	server.EnableHTTP2 = true                           // for those who ask, as gRPC does
	if len(clients) > 0 {
		server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
		for _, certificate := range clients {
			server.TLS.ClientCAs.AppendCertsFromPEM([]byte(certificate))
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, asPEM("CERTIFICATE", server.Certificate().Raw)
}

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
