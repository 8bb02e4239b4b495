package mcp

import (
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/hopgate/hopgate/shared/protocol/call"
)

// uriSkills returns the names under which a URI is judged. One is its plainest form,
// since a server may reduce it to that.
func uriSkills(uri string) []string {
	if uri = call.SkillName(uri); uri == "" {
		return nil
	}
	return slices.Compact([]string{uri, plainURI(uri)})
}

// plainURI returns the one spelling of a URI's path: its escapes undone, its dot
// segments and repeated slashes resolved, and only delimiters, spaces, control
// characters and bytes beyond ASCII escaped again.
func plainURI(uri string) string {
	rest, tail := uri, ""
	if i := strings.IndexAny(uri, "?#"); i >= 0 {
		rest, tail = uri[:i], uri[i:]
	}
	rest = strings.ReplaceAll(norm.NFC.String(unescape(rest)), `\`, "/")

	var origin string // the scheme, and the host if there is one
	if scheme, below, ok := strings.Cut(rest, ":"); ok {
		if origin, rest = scheme+":", below; strings.HasPrefix(below, "//") {
			host, _, _ := strings.Cut(below[2:], "/")
			origin, rest = origin+"//"+host, below[2+len(host):]
		}
	}
	if strings.EqualFold(origin, "file://localhost") || strings.EqualFold(origin, "file:") && strings.HasPrefix(rest, "/") {
		origin = "file://"
	}
	if cleaned := path.Clean(rest); strings.HasSuffix(rest, "/") && cleaned != "/" {
		rest = cleaned + "/"
	} else if rest != "" {
		rest = cleaned
	}

	var out strings.Builder
	for _, b := range []byte(origin + rest) {
		if b <= ' ' || b > '~' || b == '%' || b == '?' || b == '#' {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String() + tail
}

// unescape leaves a stray percent sign as it is, as lenient servers do.
func unescape(text string) string {
	var out strings.Builder
	for i, piece := range strings.Split(text, "%") {
		if i > 0 {
			if b, err := hex.DecodeString(piece[:min(2, len(piece))]); err == nil && len(b) == 1 {
				piece = string(b) + piece[2:]
			} else {
				piece = "%" + piece
			}
		}
		out.WriteString(piece)
	}
	return out.String()
}
