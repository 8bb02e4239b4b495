package card

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// maxHosts bounds the work that a card can cause by listing interfaces.
const maxHosts = 32

// A concealer keeps the peer's address out of the text of its card.
type concealer struct {
	mention *regexp.Regexp // a word that names one of the peer's hosts
	address string         // the agent's URL at the gateway
}

func (f *Found) concealer(address string) concealer {
	urls := []string{f.agent.Endpoint, f.public.location}
	for _, i := range slices.Concat(f.public.SupportedInterfaces, f.card.SupportedInterfaces) {
		urls = append(urls, i.URL)
	}
	var hosts []string
	for _, rawURL := range urls {
		if host := hostPattern(rawURL); host != "" && len(hosts) < maxHosts && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return concealer{regexp.MustCompile(`(?i)[!-~]*(?:` + strings.Join(hosts, "|") + `)[!-~]*`), address}
}

func hostPattern(rawURL string) string {
	if !strings.Contains(rawURL, "//") { // as gRPC addresses are written
		rawURL = "//" + rawURL
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || len(u.Host) > 260 {
		return ""
	}
	host := regexp.QuoteMeta(strings.ToValidUTF8(u.Hostname(), "?"))
	if strings.ContainsAny(host, ".:") {
		return host
	}
	return `//` + host + `\b|\b` + host + `:\d` // "billing" is a host only where it is written as one
}

// conceal returns p without its links to the peer, and with the gateway's
// address wherever its prose gave the peer's.
func (c concealer) conceal(p profile) rawjson.Value {
	for _, link := range []**string{&p.DocumentationURL, &p.IconURL} {
		if *link != nil && c.mention.MatchString(**link) {
			*link = nil
		}
	}
	// An extension's URI is its name, which callers must repeat to the peer. It
	// cannot be rewritten, and without a required one every call would fail.
	var extensions []rawjson.Value
	for _, e := range p.Capabilities.Extensions {
		if e.Required || !c.mention.MatchString(e.URI) {
			extensions = append(extensions, c.rewrite(rawjson.Marshal(e)).With(rawjson.String(e.URI), "uri"))
		}
	}
	p.Capabilities.Extensions = nil
	return c.rewrite(rawjson.Marshal(p)).With(rawjson.Array(extensions...), "capabilities", "extensions")
}

func (c concealer) rewrite(v rawjson.Value) rawjson.Value {
	return transform(v, func(v rawjson.Value) rawjson.Value {
		switch {
		case v.IsString():
			return rawjson.String(c.mention.ReplaceAllLiteralString(v.Text(), c.address))
		case !v.IsObject():
			return v
		}
		var object rawjson.Object
		for name, member := range v.Members() {
			if !c.mention.MatchString(name) {
				object.Add(name, member)
			}
		}
		return object.Value()
	})
}
