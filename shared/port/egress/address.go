package egress

import (
	"fmt"
	"net/netip"
	"slices"

	"code.dny.dev/ssrf"
)

var (
	errForbidden = fmt.Errorf("%w: link-local, metadata and other special addresses are never reached", ErrAddress)
	errLoopback  = fmt.Errorf("%w: it is a loopback address", ErrAddress)
	errPrivate   = fmt.Errorf("%w: it is not public, nor in a range that the deployment allows", ErrAddress)
	errClearText = fmt.Errorf("%w, since its address is public", ErrNotHTTPS)
)

// public knows IANA's registries of special-purpose addresses.
var public = ssrf.New()

// forbidden is what no range opens, besides link-local and multicast addresses.
var forbidden = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),          // reaches this machine
	netip.MustParsePrefix("100.100.100.200/32"), // Alibaba Cloud metadata
	netip.MustParsePrefix("168.63.129.16/32"),   // Azure's host agent
	netip.MustParsePrefix("192.0.0.192/32"),     // Oracle Cloud metadata
	netip.MustParsePrefix("fd00:ec2::/32"),      // AWS metadata and credentials
	netip.MustParsePrefix("fd20:ce::254/128"),   // Google Cloud metadata

	// These carry an IPv4 address, which could be any of the above.
	netip.MustParsePrefix("::/96"),           // IPv4-compatible
	netip.MustParsePrefix("::ffff:0:0:0/96"), // IPv4-translated
	netip.MustParsePrefix("64:ff9b:1::/48"),  // local NAT64
	netip.MustParsePrefix("2001::/32"),       // Teredo
	netip.MustParsePrefix("2002::/16"),       // 6to4
}

func (r Rules) checkAddress(addr netip.Addr, encrypted bool) error {
	if addr.Zone() != "" {
		return errForbidden
	}
	addr = addr.Unmap()
	if addr.IsLoopback() {
		if r.AllowLoopback {
			return nil
		}
		return errLoopback
	}
	if ssrf.IPv6NAT64Prefix.Contains(addr) { // how an IPv6-only subnet reaches IPv4
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	switch isPublic := public.SafeAddr(addr) == nil; {
	case !addr.IsGlobalUnicast(), within(forbidden, addr):
		return errForbidden
	case isPublic && !encrypted:
		return errClearText
	case !isPublic && !within(r.AllowRanges, addr):
		return errPrivate
	}
	return nil
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
