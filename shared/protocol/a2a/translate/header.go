package translate

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

// Header names, in net/http's canonical form.
const (
	versionHeader = "A2a-Version"
	extensions10  = "A2a-Extensions"
	extensions03  = "X-A2a-Extensions"
)

// CheckVersion refuses a caller that asks, by header or query, for a version
// that the gateway does not speak. Among those it does speak, the method's name
// decides: callers that write their own JSON often leave the header out.
func CheckVersion(header http.Header, query url.Values) error {
	for _, asked := range slices.Concat(header[versionHeader], query["A2A-Version"]) {
		var v a2a.Version
		if strings.TrimSpace(asked) != "" && v.UnmarshalText([]byte(asked)) != nil {
			return refusal.VersionUnsupported.New("A2A-Version names a version that the gateway does not speak")
		}
	}
	return nil
}

// Asked returns the version that a caller names by header or query, or "".
func Asked(header http.Header, query url.Values) a2a.Version {
	return a2a.Named(cmp.Or(header.Get(versionHeader), query.Get("A2A-Version")))
}

// RequestHeaders sets on dst what a peer of version to needs to know about a
// call whose caller sent src: the version, and the extensions asked for.
func RequestHeaders(dst, src http.Header, to a2a.Version) {
	dst[versionHeader] = []string{string(to)}
	Extensions(dst, src, to)
}

// Extensions copies the extensions that src lists, under either version's
// header, to the header of version to. For a reply, src is the peer's.
//
// Each URI gets a line of its own, which every official SDK reads; the Go ones
// do not all split a line at its commas.
func Extensions(dst, src http.Header, to a2a.Version) {
	var uris []string
	for _, line := range slices.Concat(src[extensions10], src[extensions03]) {
		for uri := range strings.SplitSeq(line, ",") {
			if uri = strings.TrimSpace(uri); uri != "" {
				uris = append(uris, uri)
			}
		}
	}
	delete(dst, extensions10)
	delete(dst, extensions03)
	if uris == nil {
		return
	}
	name := extensions10
	if to == a2a.V03 {
		name = extensions03
	}
	slices.Sort(uris)
	dst[name] = slices.Compact(uris)
}
