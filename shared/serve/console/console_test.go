package console_test

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit/proof"
)

// These cases need HTTPS, or more history than calls could make quickly. The black-box suite has the rest.

func (r *rig) shows(path string, status int, wants ...string) string {
	r.Helper()
	page := r.get(path)
	for _, want := range wants {
		if page.Code != status || !strings.Contains(page.Body.String(), want) {
			r.Errorf("%s: got %d; want %d with %q", path, page.Code, status, want)
		}
	}
	return page.Body.String()
}

// link returns where the link with the given words leads, beneath the console.
func link(page, words string) string {
	found := regexp.MustCompile(`href="([^"]*)"[^>]*>` + words + `<`).FindStringSubmatch(page)
	if found == nil {
		return ""
	} else if path, absolute := strings.CutPrefix(html.UnescapeString(found[1]), "/prod/console"); absolute {
		return path
	}
	return "/w/acme/" + html.UnescapeString(found[1])
}

// follow returns where a browser goes, from the answer to a path beneath the console.
func (r *rig) follow(path string, answer *httptest.ResponseRecorder) string {
	to, err := (&url.URL{Path: "/prod/console" + path}).Parse(answer.Header().Get("Location"))
	r.ok(err)
	return to.String()
}

func TestTheCookieIsSecureAndAddressesCarryTheStage(t *testing.T) {
	r := newRig(t, 0)
	if c := r.cookie; !c.Secure || !c.HttpOnly || !strings.HasPrefix(c.Name, "__Host-") {
		t.Errorf("the cookie is %v", c)
	}
	for _, path := range []string{"", "/", "/w/acme"} {
		if got := r.follow(path, r.get(path)); got != "/prod/console/w/acme/overview" {
			t.Errorf("%q leads to %s", path, got)
		}
	}
	r.shows("/w/acme/agents", 200, `<base href="/prod/console/w/acme/">`, `href="/prod/console/assets/console.css?v=`)
}

func TestSigningInNeverLeadsOutOfTheConsole(t *testing.T) {
	r := newRig(t, 0)
	for next, want := range map[string]string{
		"/w/acme/hops?session=a%2Fb": "/w/acme/hops?session=a%2Fb", "/w/team:a/agents": "/w/team:a/agents",
		"//other.example": "", "https://other.example": "", `/w/../../../\other.example`: "", "/w/%2e%2e/x": "", "/w/acme?\r\nX: y": "",
	} {
		if got := r.follow("/sign-in", r.post("/sign-in", url.Values{"token": {token}, "next": {next}})); got != "/prod/console"+want {
			t.Errorf("next=%q leads to %q", next, got)
		}
	}
}

func TestAnEmptyPageSaysWhatToDoNext(t *testing.T) {
	r := newRig(t, 0)
	for page, advice := range map[string]string{
		"overview": "hopgate send", "hops": "hopgate send", "hops?session=s": "clear one", "agents": "Register one", "keys": "Create one",
		"sessions": "Have callers send", "trees": "metadata.delegation", "approvals": "approval.required-skills", "push": "Fix the webhook",
	} {
		r.shows("/w/acme/"+page, 200, advice)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	r := newRig(t, 1)
	for page, problem := range map[string]string{
		"hops?since=yesterday": "such as 2030-01-31T09:00", "hops?decision=maybe": "allowed", "hops?from=x": "A2A_INVALID_PARAMS",
		"hops?agent=%ff": "not in UTF-8", "trees?from=" + strings.Repeat("x", 5000): "longer than",
		"overview?window=year": "week", "sessions/show": "ID",
	} {
		r.shows("/w/acme/"+page, http.StatusBadRequest, problem)
	}
	for _, page := range []string{
		"/w/acme/agents/none", "/w/none/agents", "/w/%22%3E/agents", "/none", "/assets/none", "/assets/..%2Ftemplates%2Flayout.html",
	} {
		r.shows(page, http.StatusNotFound, "A2A_NOT_FOUND")
	}
	if got := r.post("/w/acme/register",
		url.Values{"id": {strings.Repeat("x", 300<<10)}}); !strings.Contains(got.Body.String(), "larger than 256 KB") {
		t.Errorf("a huge form: got %d", got.Code)
	}
}

func TestALatencyWithNoNeighbourIsADot(t *testing.T) {
	r := newRig(t, 0)
	r.fill(2)
	r.shows("/w/acme/overview", 200, `class="line p50" d=""`, `class="line p50 dots" d="M`)
}

func TestTheOverviewCountsAndPagesKeepTheirFilter(t *testing.T) {
	r := newRig(t, 0)
	r.fill(3000)
	overview := r.shows("/w/acme/overview", 200, "<b>3,000</b>", "98.0% allowed",
		"Policy denied", `class="area denied" d="M`, `class="line p95" d="M`)
	if strings.Contains(overview, "ZgotmplZ") || strings.Contains(overview, "NaN") {
		t.Error("a chart has a value that cannot be drawn")
	}
	denied := 0
	for next := "/w/acme/hops?decision=denied"; next != ""; {
		page := r.get(next).Body.String()
		denied, next = denied+strings.Count(page, `<td class="lead">`), link(page, "Next page")
	}
	if denied != 60 {
		t.Errorf("the pages list %d hops; want the 60 that were denied", denied)
	}
}

func TestALongExportComesInPartsThatFitLambdaAndVerifyWhenJoined(t *testing.T) {
	r := newRig(t, 0)
	r.fill(6000)
	var joined bytes.Buffer
	parts := 0
	for next := "/w/acme/audit/export"; next != ""; {
		page := r.shows(next, 200, "Join all its parts")
		file := r.get(link(page, "Download"))
		parts, next = parts+1, link(page, "Next part")
		if name := file.Header().Get("Content-Disposition"); !strings.HasSuffix(name, fmt.Sprintf("acme-audit-part-%04d.jsonl", parts)) ||
			file.Body.Len()*4/3 > 6e6 {
			t.Errorf("part %d is %q, of %d bytes", parts, name, file.Body.Len())
		}
		joined.Write(file.Body.Bytes())
	}
	keys, err := proof.ParsePublicKeys(r.get("/keys.pem").Body.Bytes())
	r.ok(err)
	if summary, err := proof.Verify(&joined, keys, nil); err != nil || summary.Events < 12_000 || parts < 2 {
		t.Errorf("%d parts hold %+v, %v", parts, summary, err)
	}
}

func FuzzAnAddressIsShownAsTextAndLeadsNowhereElse(f *testing.F) {
	f.Add("/w/acme/hops?session=a", "n9")
	f.Add("/w/a:b/../../x", "2030-01-31T09:00")
	f.Add(`//other.example"><img/src=x>`, "</textarea><script>")
	r := newRig(f, 1)
	f.Fuzz(func(t *testing.T, next, typed string) {
		r := *r
		r.TB = t
		if to := r.follow("/sign-in", r.post("/sign-in", url.Values{"token": {token}, "next": {next}})); !strings.HasPrefix(to, "/prod/console") {
			t.Errorf("next=%q leads to %s", next, to)
		}
		for _, page := range []string{
			"hops?from=", "hops?since=", "audit?operator=", "sessions/show?id=", "trees/show?id=", "trees?from=", "keys?from=", "overview?window=",
		} {
			got := r.get("/w/acme/" + page + url.QueryEscape(typed))
			if got.Code >= http.StatusInternalServerError || regexp.MustCompile(`<img.src=x|<script>`).Match(got.Body.Bytes()) {
				t.Errorf("%s%q: %d %s", page, typed, got.Code, got.Body)
			}
		}
	})
}
