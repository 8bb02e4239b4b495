package peer

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/port/egress"
)

// An identity is everything that makes one agent's connections its own. A
// changed certificate or authority is a new identity, with a new pool.
type identity struct {
	workspace, agent string
	ca, keyPair      string
}

func (c *Client) transportFor(target Target) (*egress.Transport, error) {
	id := identity{workspace: target.Workspace, agent: target.Agent, ca: target.Auth.CA}
	if target.Auth.Scheme == MutualTLS {
		id.keyPair = target.Credential
	}
	if id.ca == "" && id.keyPair == "" {
		return c.shared, nil
	}
	if transport, ok := c.transports.Get(id); ok {
		return transport, nil
	}
	config, err := id.config()
	if err != nil {
		return nil, err
	}
	transport := c.guard.Transport(config)
	if earlier, ok, _ := c.transports.PeekOrAdd(id, transport); ok {
		return earlier, nil
	}
	return transport, nil
}

func (id identity) config() (*tls.Config, error) {
	config := new(tls.Config)
	if id.ca != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(clean(id.ca))) {
			return nil, refusal.PeerAuthFailed.New("the agent's ca holds no certificate")
		}
	}
	if id.keyPair != "" {
		certificate, err := keyPair(id.keyPair)
		if err != nil {
			return nil, refusal.PeerAuthFailed.New("the stored credential is not a certificate with its key")
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// issuerTransport trusts the agent's authority beside the usual ones, since a
// private agent may use a public identity provider, or its own.
func (c *Client) issuerTransport(ca string) *egress.Transport {
	if ca == "" {
		return c.shared
	}
	roots := x509.NewCertPool()
	if c.guard.RootCAs != nil {
		roots = c.guard.RootCAs.Clone()
	} else if system, err := x509.SystemCertPool(); err == nil {
		roots = system
	}
	roots.AppendCertsFromPEM([]byte(clean(ca)))
	return c.guard.Transport(&tls.Config{RootCAs: roots})
}
