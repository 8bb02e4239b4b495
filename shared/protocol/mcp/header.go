package mcp

import (
	"encoding/base64"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// The protocol's headers.
const (
	SessionHeader  = "Mcp-Session-Id"
	RevisionHeader = "Mcp-Protocol-Version"

	methodHeader = "Mcp-Method"
	nameHeader   = "Mcp-Name"
	paramPrefix  = "Mcp-Param-"
)

const maxRevision = 32 // bytes

// checkHeader refuses a header that disagrees with the body. Whether one is missing
// is the server's to say, since that depends on its revision.
func (r *Request) checkHeader(header http.Header) error {
	var arguments map[string]string
	for name, values := range header {
		var agrees bool
		switch value := values[0]; {
		case name == SessionHeader:
			agrees = true
		case name == RevisionHeader:
			agrees = value == r.Revision && len(value) <= maxRevision
		case name == methodHeader:
			agrees = value == r.methodName()
		case name == nameHeader:
			agrees = decodeValue(value) == r.Name
		case strings.HasPrefix(name, paramPrefix):
			if arguments == nil {
				arguments = mirror(r.Arguments, r.Arguments)
			}
			_, agrees = mirrored(arguments, value)
		default:
			continue
		}
		if strings.HasPrefix(name, paramPrefix) {
			name = "an Mcp-Param header" // the rest of its name is the caller's text
		}
		if len(values) > 1 {
			return refusal.HeaderMismatch.New("%s is sent twice", name)
		} else if !agrees {
			return refusal.HeaderMismatch.New("%s does not agree with the body", name)
		}
	}
	return nil
}

func (r *Request) methodName() string {
	if r.Method.Kind() == call.Send {
		return string(r.Method)
	}
	return r.Body.Get("method").Text()
}

// Mirror sets in header the protocol's headers that came with the original request,
// but with the values that r has now. What was redacted in the body is then redacted in them.
func (r Request) Mirror(header, came http.Header, original Request) {
	var arguments map[string]string
	for name, values := range came {
		switch {
		case name == RevisionHeader:
			header[name] = values
		case name == methodHeader:
			header[name] = []string{r.methodName()}
		case name == nameHeader:
			header[name] = []string{encodeValue(r.Name)}
		case strings.HasPrefix(name, paramPrefix):
			if arguments == nil {
				arguments = mirror(original.Arguments, r.Arguments)
			}
			if now, ok := mirrored(arguments, values[0]); ok {
				header[name] = []string{encodeValue(now)}
			}
		}
	}
}

// Header returns the protocol's headers for a request of the gateway's own.
func (r Request) Header() http.Header {
	header := http.Header{}
	if r.Revision != "" {
		header.Set(RevisionHeader, r.Revision)
	}
	if r.IsStateless() {
		if header.Set(methodHeader, string(r.Method)); r.Name != "" {
			header.Set(nameHeader, encodeValue(r.Name))
		}
	}
	return header
}

// mirror maps the text of each argument that a header could hold to its text in an
// edited copy, which has the same shape.
func mirror(original, edited rawjson.Value) map[string]string {
	texts := map[string]string{}
	was, is := original.Cursor(), edited.Cursor()
	var walk func()
	walk = func() {
		switch first := was.Peek(); first {
		case '{', '[':
			was.Next()
			for is.Next(); was.Peek() != '}' && was.Peek() != ']'; walk() {
				if first == '{' {
					was.Name()
					is.Name()
				}
			}
			was.Next()
			is.Next()
		default:
			before, now := headerText(was.Next()), headerText(is.Next())
			if _, known := texts[before]; len(before) <= defaults.MaxHeaderBytes && (!known || now != before) {
				texts[before] = now
			}
		}
	}
	walk()
	return texts
}

func mirrored(texts map[string]string, value string) (now string, ok bool) {
	value = decodeValue(value)
	if now, ok = texts[value]; !ok {
		now, ok = texts[plainNumber(value)]
	}
	return now, ok
}

func headerText(v rawjson.Value) string {
	if v.IsString() {
		return v.Text()
	}
	return plainNumber(v.String())
}

// plainNumber gives 42, 42.0 and 4.2e1 one spelling, and leaves other text alone.
func plainNumber(text string) string {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !strings.ContainsAny(text, ".eE") || math.Abs(n) > 1<<53 {
		return text
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

const encodedPrefix, encodedSuffix = "=?base64?", "?="

func isEncoded(value string) bool {
	return len(value) >= len(encodedPrefix+encodedSuffix) &&
		strings.HasPrefix(value, encodedPrefix) && strings.HasSuffix(value, encodedSuffix)
}

// decodeValue returns a header's text. One that is badly encoded gives a text that
// no JSON string holds.
func decodeValue(value string) string {
	if !isEncoded(value) {
		return value
	}
	text, err := base64.StdEncoding.Strict().DecodeString(value[len(encodedPrefix) : len(value)-len(encodedSuffix)])
	if err != nil {
		return "\xff"
	}
	return string(text)
}

func encodeValue(text string) string {
	if isEncoded(text) || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
	}
	return text
}
