package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/hopgate/hopgate/shared/serve/operator"
)

// redirect answers with another page. In the location's query, done can name a notice.
func (v *visit) redirect(location string) { v.answer = operator.Answer{Location: location} }

// withNotice returns a location whose page shows the named notice, or none.
func withNotice(location, name string) string {
	address, err := url.Parse(location)
	if err != nil {
		return location
	}
	query := address.Query()
	if query.Del("done"); name != "" {
		query.Set("done", name)
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// send writes the visit's answer, unless it was a file. A path in the console is made
// relative, which holds under any host name, and whether or not something in front adds
// its stage to paths. A notice goes by cookie, so that no reload or link repeats it.
func (v *visit) send() {
	location := v.answer.Location
	if beneath, ours := strings.CutPrefix(location, v.root); ours && location != "" {
		if address, err := url.Parse(beneath); err == nil && address.Query().Has("done") {
			v.sessions.LeaveNotice(v.w, address.Query().Get("done"))
			beneath = withNotice(beneath, "")
		}
		location = strings.Repeat("../", strings.Count(v.r.URL.EscapedPath(), "/")-1) + mount[1:] + beneath
	}
	if location != "" {
		v.w.Header().Set("Location", location)
		v.w.WriteHeader(http.StatusSeeOther)
	} else if v.answer.Page != nil {
		v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if v.Problem != nil {
			v.w.WriteHeader(v.Problem.Status)
		}
		_, _ = v.w.Write(v.answer.Page) // an operator who has left is told nothing
	}
}

// A notice is what a page says of the change that led to it.
type notice struct{ Text, Tone string }

// warnings are the notices of forms that did nothing.
var warnings = map[string]string{
	"repeated": "That form had already been sent, so nothing more was done.",
	"unsent":   "Nothing was changed, because your sign-in had ended. Once you are signed in, do it again.",
}

// Notice returns the page's notice, if it has one.
func (v *visit) Notice() *notice {
	if text := notices[v.notice]; text != "" {
		return &notice{text, "good"}
	} else if text := warnings[v.notice]; text != "" {
		return &notice{text, "warn"}
	}
	return nil
}

// Heading names the kind of the visit's problem.
func (v *visit) Heading() string {
	switch status := v.Problem.Status; {
	case status >= http.StatusInternalServerError:
		return "The gateway failed"
	case v.posted():
		return "That was not done"
	case status == http.StatusNotFound:
		return "Nothing is here"
	case status == http.StatusForbidden:
		return "Not allowed"
	}
	return "This page cannot be shown"
}

// Advice says what to do about the visit's problem.
func (v *visit) Advice() string {
	switch failed := v.Problem.Status >= http.StatusInternalServerError; {
	case failed && v.posted():
		return "The change may or may not have been made, so look before you repeat it. The gateway's log has the cause."
	case failed:
		return "Try again in a moment. The gateway's log has the cause."
	case v.posted() && v.Problem.Status != http.StatusForbidden:
		return "Go back to see how things stand now."
	}
	return v.Problem.Advice
}

// Referrer returns the workspace's page that the request came from, beneath the console, or "".
func (v *visit) Referrer() string {
	from, err := url.Parse(v.r.Referer())
	if err != nil {
		return ""
	}
	_, beneath, _ := strings.Cut(from.RequestURI(), mount)
	return pageAddress.FindString(beneath)
}
