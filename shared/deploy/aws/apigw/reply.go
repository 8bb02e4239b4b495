package apigw

import (
	"net/http"
	"strings"
)

// filler stands in for an empty body, on which a streamed reply can hang. It
// is whitespace in JSON and HTML, and nothing in an event stream.
const filler = "\n"

// A head is a reply's status and header.
type head struct {
	status int
	header http.Header
}

// A draft is the part of a ResponseWriter that both modes share: the head, and
// the body that has not been sent.
type draft struct {
	exchange
	header  http.Header
	written head // zero until WriteHeader
	unsent  []byte
}

func (d *draft) Header() http.Header { return d.header }

func (d *draft) WriteHeader(status int) {
	if d.written.status == 0 && status >= http.StatusOK { // API Gateway has no interim replies
		d.written = head{status, d.header.Clone()}
	}
}

// head returns the head as API Gateway is to get it.
func (d *draft) head() head {
	d.WriteHeader(http.StatusOK)
	h := head{d.written.status, d.written.header.Clone()}
	if _, set := h.header["Content-Type"]; !set && len(d.unsent) > 0 {
		h.header.Set("Content-Type", http.DetectContentType(d.unsent))
	}
	if location := h.header.Get("Location"); strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "//") {
		h.header.Set("Location", d.stage+location)
	}
	h.header.Del("Connection")
	h.header.Del("Transfer-Encoding")
	return h
}

// fill gives a body to a finished reply that has none.
func (d *draft) fill() {
	d.WriteHeader(http.StatusOK)
	d.unsent = append(d.unsent, filler...)
	d.written.header.Del("Content-Length")
	if d.written.status == http.StatusNoContent {
		d.written.status = http.StatusOK
	}
}

// split sorts the header into API Gateway's two maps.
func (h head) split() (single map[string]string, multiple map[string][]string) {
	single, multiple = map[string]string{}, map[string][]string{}
	for name, values := range h.header {
		if len(values) == 1 {
			single[name] = values[0]
		} else if len(values) > 1 {
			multiple[name] = values
		}
	}
	return single, multiple
}
