package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// minAttempt is the least time that one of a host's addresses gets to answer.
const minAttempt = 2 * time.Second

// connect resolves the host once and dials the very addresses that it checked,
// so a second DNS answer cannot lead elsewhere. A nil config means clear text.
func (g *Guard) connect(ctx context.Context, hostPort string, config *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, defaults.ConnectTimeout)
	defer cancel()

	host, digits, _ := net.SplitHostPort(hostPort) // checkForm passed both
	port, _ := strconv.ParseUint(digits, 10, 16)
	addrs, err := g.allowedAddresses(ctx, host, config != nil)
	if err != nil {
		return nil, err
	}
	conn, err := g.dialFirst(ctx, addrs, uint16(port))
	if err != nil {
		return nil, unreachable(err, "the network has no way to it")
	}
	if config == nil {
		return conn, nil
	}
	config = config.Clone()
	config.ServerName = host
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, unreachable(err, "the TLS handshake failed")
	}
	if len(config.NextProtos) > 0 && secure.ConnectionState().NegotiatedProtocol == "" {
		conn.Close()
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, noHTTP2)
	}
	return secure, nil
}

func (g *Guard) allowedAddresses(ctx context.Context, host string, encrypted bool) (allowed []netip.Addr, refused error) {
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs {
		err := g.checkAddress(addr, encrypted)
		if err == nil {
			allowed = append(allowed, addr.Unmap())
		}
		refused = cmp.Or(refused, err)
	}
	if len(allowed) == 0 {
		return nil, refused
	}
	return allowed, nil
}

// resolve returns at least one address, or an error.
func (g *Guard) resolve(ctx context.Context, host string) (addrs []netip.Addr, err error) {
	if addrs, err = literal(host); addrs != nil || err != nil {
		return addrs, err
	}
	if g.Resolve != nil {
		addrs, err = g.Resolve(ctx, host)
	} else {
		addrs, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	if err != nil || len(addrs) == 0 {
		return nil, fmt.Errorf("%w: the host name does not resolve", ErrUnreachable)
	}
	return addrs, nil
}

// dialFirst shares the time among addrs, so a silent one does not hide the rest.
func (g *Guard) dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	share := max(defaults.ConnectTimeout/time.Duration(len(addrs)), minAttempt)
	var first error
	for _, addr := range addrs {
		attempt, cancel := context.WithTimeout(ctx, share)
		conn, err := g.dial(attempt, netip.AddrPortFrom(addr, port))
		cancel()
		if err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (g *Guard) dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	if g.Dial != nil {
		return g.Dial(ctx, addr)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
}

// unreachable puts err in words of our own, since its text names addresses.
func unreachable(err error, reason string) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		reason = "connecting took too long"
	case errors.Is(err, syscall.ECONNREFUSED):
		reason = "the connection was refused"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		reason = "its certificate is from an authority that is not trusted"
	case errors.As(err, new(x509.HostnameError)):
		reason = "its certificate is for another host"
	case errors.As(err, new(x509.CertificateInvalidError)):
		reason = "its certificate has expired or is not valid"
	case errors.As(err, new(tls.RecordHeaderError)):
		reason = "it does not speak TLS"
	case strings.HasSuffix(err.Error(), "no application protocol"): // crypto/tls gives received alerts no exported type
		reason = noHTTP2
	}
	return fmt.Errorf("%w: %s", ErrUnreachable, reason)
}
