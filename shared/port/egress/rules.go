// Package egress decides where the gateway may connect, and makes those
// connections. Peers, cards, token endpoints and webhooks all go through it.
//
// No error of this package quotes a URL, a resolved address or anything a
// server sent, so each may be shown to a caller.
package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// The reasons that a request is not sent.
var (
	ErrURL         = errors.New("the URL is not usable")
	ErrNotHTTPS    = errors.New("the URL must start with https://")
	ErrAddress     = errors.New("the address is not allowed")
	ErrUnreachable = errors.New("no connection could be made")
)

// Rules belong to the deployer, never to a workspace. The zero value is for
// production: HTTPS to public addresses.
type Rules struct {
	// AllowHTTP permits http:// to the loopback and private addresses that the
	// other fields open. Clear text never goes to a public address.
	AllowHTTP bool
	// AllowLoopback opens this machine. No range does: on Lambda the runtime's
	// own API listens there.
	AllowLoopback bool
	// AllowRanges opens private addresses, but never link-local or metadata ones.
	AllowRanges []netip.Prefix
}

// CheckURL reports what is wrong with raw, as far as that shows without DNS.
// It is for saving configuration; a [Guard] checks again as it connects.
func (r Rules) CheckURL(raw string) error {
	u, err := url.Parse(raw)
	if err != nil {
		return fmt.Errorf("%w: write it as https://host/path", ErrURL)
	}
	if err := r.checkForm(u); err != nil {
		return err
	}
	addrs, err := literal(u.Hostname())
	if err != nil || addrs == nil {
		return err
	}
	return r.checkAddress(addrs[0], u.Scheme == "https")
}

func (r Rules) checkForm(u *url.URL) error {
	switch {
	case u.Scheme != "https" && (u.Scheme != "http" || !r.AllowHTTP):
		return ErrNotHTTPS
	case u.User != nil:
		return fmt.Errorf("%w: it must not hold a user name or password", ErrURL)
	case u.Hostname() == "":
		return fmt.Errorf("%w: it names no host", ErrURL)
	}
	if port := u.Port(); port != "" {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return fmt.Errorf("%w: the port must be from 1 to 65535", ErrURL)
		}
	}
	return nil
}

const hostCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

// literal returns the addresses that host stands for whatever DNS says, or nil
// for an ordinary name.
func literal(host string) ([]netip.Addr, error) {
	name := strings.TrimRight(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{addr}, nil
	}
	switch last := name[strings.LastIndexByte(name, '.')+1:]; {
	case strings.Trim(host, hostCharacters) != "" || name == "":
		return nil, fmt.Errorf("%w: write the host in ASCII letters, digits, hyphens and dots", ErrAddress)
	case isNumber(last):
		// Resolvers disagree on forms such as 2130706433, 0x7f.1 and 0177.0.0.1.
		return nil, fmt.Errorf("%w: write an IPv4 address as four decimal numbers", ErrAddress)
	case last == "localhost", name == "localhost.localdomain", name == "ip6-localhost", name == "ip6-loopback":
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	case name == "metadata.google.internal", name == "instance-data", name == "instance-data.ec2.internal":
		return nil, errForbidden
	}
	return nil, nil
}

func isNumber(label string) bool {
	if digits, ok := strings.CutPrefix(label, "0x"); ok {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}
