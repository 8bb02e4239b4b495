package egress_test

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/hopgate/hopgate/shared/port/egress"
)

// Nothing here dials the addresses it names: every guard's dialer either fails
// or leads to a test server.
const publicAddress = "93.184.216.34"

var (
	production = egress.Rules{}
	dev        = egress.Rules{AllowHTTP: true, AllowLoopback: true}
	vpc        = egress.Rules{AllowHTTP: true, AllowRanges: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}
	everything = egress.Rules{AllowRanges: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}
)

// A network resolves every name to the same addresses, and records each dial.
type network struct {
	addresses []string
	server    *httptest.Server // nil refuses connections

	mu      sync.Mutex
	dialled []string
}

func (n *network) guard(rules egress.Rules) *egress.Guard {
	g := &egress.Guard{Rules: rules, RootCAs: x509.NewCertPool()}
	if n.server != nil && n.server.TLS != nil {
		g.RootCAs.AddCert(n.server.Certificate())
	}
	g.Resolve = func(context.Context, string) (addrs []netip.Addr, _ error) {
		for _, address := range n.addresses {
			addrs = append(addrs, netip.MustParseAddr(address))
		}
		return addrs, nil
	}
	g.Dial = func(_ context.Context, addr netip.AddrPort) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialled = append(n.dialled, addr.String())
		if n.server == nil {
			return nil, &net.OpError{Op: "dial", Addr: net.TCPAddrFromAddrPort(addr), Err: syscall.ECONNREFUSED}
		}
		return net.Dial("tcp", n.server.Listener.Addr().String())
	}
	return g
}

func serve(t *testing.T, handler http.HandlerFunc) *network {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &network{addresses: []string{publicAddress}, server: server}
}

func post(transport http.RoundTripper, url string, header http.Header) error {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	if header != nil {
		req.Header = header
	}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, res.Body)
	return err
}

func TestAddressesAreJudgedAlikeWhenSavedAndWhenResolved(t *testing.T) {
	const never = `169.254.169.254 169.254.170.2 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: ::a9fe:a9fe
		::ffff:0:a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2001::1 fd00:ec2::254 fd00:ec2::23 100.100.100.200 168.63.129.16 fe80::1
		fe80::1%eth0 2606:4700::1%eth0 0.0.0.0 0.1.2.3 :: 224.0.0.1 ff02::1 255.255.255.255 64:ff9b::7f00:1 `
	const loopback = "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 "
	const private = "10.2.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:10.2.0.1 64:ff9b::a02:1 "
	const public = publicAddress + " 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822 "
	for _, c := range []struct {
		rules             egress.Rules
		scheme, addresses string
		want              error
	}{
		{production, "https", public, nil},
		{production, "https", never + loopback + private, egress.ErrAddress},
		{production, "http", public + loopback, egress.ErrNotHTTPS},
		{dev, "http", loopback, nil},
		{dev, "http", public, egress.ErrNotHTTPS},
		{dev, "https", never + private, egress.ErrAddress},
		{vpc, "http", "10.1.2.3 ::ffff:10.1.2.3", nil},
		{vpc, "https", private + loopback, egress.ErrAddress},
		{everything, "https", private + public, nil},
		{everything, "https", never + loopback, egress.ErrAddress},
	} {
		for address := range strings.FieldsSeq(c.addresses) {
			url := c.scheme + "://" + net.JoinHostPort(strings.Replace(address, "%", "%25", 1), "8443")
			if err := c.rules.CheckURL(url); !errors.Is(err, c.want) {
				t.Errorf("%+v: saving %s: got %v, want %v", c.rules, url, err, c.want)
			}
			for _, url := range []string{url, c.scheme + "://agent.example"} {
				n := &network{addresses: []string{address}}
				err := post(n.guard(c.rules).Transport(nil), url, nil)
				if allowed := c.want == nil; allowed != (len(n.dialled) == 1) || !allowed && !errors.Is(err, c.want) {
					t.Errorf("%+v: %s at %s: dialled %v, got %v", c.rules, url, address, n.dialled, err)
				}
				if strings.Contains(err.Error(), address) {
					t.Errorf("the error names the address: %v", err)
				}
			}
		}
	}
}

func TestCheckURLReadsEveryNotationAndQuotesNothing(t *testing.T) {
	for want, urls := range map[error]string{
		nil:                "https://agent.example/secret?secret HTTPS://Agent.Example.:8443 https://1st.example https://my_agent https://0xford.uk",
		egress.ErrNotHTTPS: "http://agent.example/secret agent.example/secret ftp://agent.example file:///secret",
		egress.ErrURL: `https://secret:secret@agent.example https://secret@agent.example https:///secret https:secret
			https://agent.example:0 https://agent.example:65536 https://agent.example:secret https://agent.example/secret%zz`,
		egress.ErrAddress: `https://localhost/secret https://LOCALHOST. https://a.localhost https://2130706433 https://0x7f000001
			https://0x7F.1 https://0177.0.0.1 https://127.1 https://127.0.0.1. https://①②⑦.0.0.1 https://127。0。0。1 https://0
			https://metadata.google.internal https://. https://İ.example`,
	} {
		for url := range strings.FieldsSeq(urls) {
			if err := production.CheckURL(url); !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: got %v, want %v", url, err, want)
			}
		}
	}
	if err := dev.CheckURL("http://localhost:9000/a2a"); err != nil {
		t.Errorf("localhost in development: %v", err)
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.example:3128")
	n := &network{addresses: []string{"10.0.0.1", publicAddress, "169.254.169.254", "2606:4700::1"}}
	transport := n.guard(production).Transport(nil)
	err := post(transport, "https://agent.example", nil)
	if want := []string{publicAddress + ":443", "[2606:4700::1]:443"}; !errors.Is(err, egress.ErrUnreachable) || !slices.Equal(n.dialled, want) {
		t.Errorf("dialled %v, got %v", n.dialled, err)
	}
	n.addresses, n.dialled = []string{"127.0.0.1"}, nil
	if err := post(transport, "https://agent.example", nil); !errors.Is(err, egress.ErrAddress) || n.dialled != nil {
		t.Errorf("after DNS changed: dialled %v, got %v", n.dialled, err)
	}
}

func TestASilentAddressDoesNotHideTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := (&network{addresses: []string{"2606:4700::1", publicAddress}}).guard(production)
		tried := 0
		g.Dial = func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			if ctx.Err() == nil {
				tried++
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}
		if err := post(g.Transport(nil), "https://agent.example", nil); !errors.Is(err, egress.ErrUnreachable) || tried != 2 {
			t.Errorf("tried %d, got %v", tried, err)
		}
	})
}

func TestCertificatesAreCheckedAgainstTheName(t *testing.T) {
	n := serve(t, func(http.ResponseWriter, *http.Request) {})
	g := n.guard(production)
	if err := post(g.Transport(nil), "https://example.com", nil); err != nil {
		t.Error(err)
	}
	if err := post(g.Transport(nil), "https://other.example", nil); !errors.Is(err, egress.ErrUnreachable) ||
		!strings.Contains(err.Error(), "another host") {
		t.Errorf("another name: got %v", err)
	}
	g.RootCAs = x509.NewCertPool()
	if err := post(g.Transport(nil), "https://example.com", nil); !errors.Is(err, egress.ErrUnreachable) ||
		!strings.Contains(err.Error(), "not trusted") {
		t.Errorf("another authority: got %v", err)
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	n := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) })
	res, err := n.guard(production).Transport(nil).Client().Get("https://example.com")
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusFound {
		t.Errorf("got %s", res.Status)
	}
}

func TestResponseHeadersAreBounded(t *testing.T) {
	n := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Big", strings.Repeat("x", 100<<10)) })
	if err := post(n.guard(production).Transport(nil), "https://example.com", nil); err == nil {
		t.Error("100 KiB of headers were accepted")
	}
}

func TestAPostIsNeverRepeated(t *testing.T) {
	var calls atomic.Int32
	n := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Idempotency-Key") == "k" {
			calls.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	transport := n.guard(production).Transport(nil)
	if err := post(transport, "https://example.com", nil); err != nil { // net/http repeats only on a reused connection
		t.Fatal(err)
	}
	err := post(transport, "https://example.com", http.Header{"Idempotency-Key": {"k"}})
	if err == nil || errors.Is(err, egress.ErrUnreachable) || calls.Load() != 1 {
		t.Errorf("the server got %d calls; got %v", calls.Load(), err)
	}
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	const callers = 80
	var arrived sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	n := &network{server: server}
	transport := n.guard(dev).Transport(nil)
	for range 2 {
		arrived.Add(callers)
		var done sync.WaitGroup
		for range callers {
			done.Go(func() {
				if err := post(transport, "http://localhost", nil); err != nil {
					t.Error(err)
				}
			})
		}
		done.Wait()
	}
	if len(n.dialled) != callers {
		t.Errorf("dialled %d times for %d callers", len(n.dialled), callers)
	}
}

// FuzzCheckURL holds the production rules to a plain reading of them. It only parses.
func FuzzCheckURL(f *testing.F) {
	for _, seed := range []string{
		"https://agent.example:8443/a?b#c", "https://[::ffff:10.0.0.1]", "https://0x7f.1",
		"https://a@b", "https://\u212a.example", "https://LocalHost..",
	} {
		f.Add(seed)
	}
	name := regexp.MustCompile(`^[\w.-]+$`)
	special := regexp.MustCompile(`(?i)(^|\.)(\d+|0x[[:xdigit:]]*|localhost)\.*$`)
	f.Fuzz(func(t *testing.T, raw string) {
		if err := production.CheckURL(raw); err != nil {
			if !errors.Is(err, egress.ErrURL) && !errors.Is(err, egress.ErrNotHTTPS) && !errors.Is(err, egress.ErrAddress) {
				t.Fatalf("%q: %v", raw, err)
			}
			return
		}
		u, _ := url.Parse(raw)
		host := u.Hostname()
		allowed := name.MatchString(host) && !special.MatchString(host)
		if addr, err := netip.ParseAddr(strings.TrimRight(host, ".")); err == nil {
			allowed = addr.Unmap().IsGlobalUnicast() && !addr.Unmap().IsPrivate() && addr.Zone() == ""
		}
		if !allowed || u.Scheme != "https" || u.User != nil || dev.CheckURL(raw) != nil {
			t.Errorf("%q passed, with the host %q", raw, host)
		}
	})
}
