package integration

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A visitor uses the console as a browser without scripts would.
type visitor struct {
	*world
	client *http.Client
}

// A screen is where a request ended up, after any redirects.
type screen struct {
	*response
	url *url.URL
}

func (w *world) stranger() visitor {
	return visitor{w, &http.Client{Jar: must(cookiejar.New(nil))(w)}}
}

func (w *world) signedIn(token string) visitor {
	w.Helper()
	v := w.stranger()
	equal(w, "signing in", v.submit(w.URL()+"/console/sign-in", url.Values{"token": {token}}).status, 200)
	return v
}

// page returns the address of one of the workspace's pages.
func (w *world) page(path string) string { return w.URL() + "/console/w/" + w.workspace + "/" + path }

func (v visitor) request(method, address string, form url.Values, options ...option) screen {
	v.Helper()
	request := must(http.NewRequestWithContext(v.Context(), method, address, strings.NewReader(form.Encode())))(v)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, apply := range options {
		apply(request)
	}
	answer, err := v.client.Do(request)
	if err != nil {
		v.Fatal(err)
	}
	defer answer.Body.Close()
	return screen{&response{v.T, answer.StatusCode, answer.Header, string(must(io.ReadAll(answer.Body))(v))}, answer.Request.URL}
}

func (v visitor) view(address string) screen {
	v.Helper()
	return v.request(http.MethodGet, address, nil)
}

func (v visitor) submit(address string, form url.Values, options ...option) screen {
	v.Helper()
	return v.request(http.MethodPost, address, form, options...)
}

func (s screen) asksToSignIn() bool { return strings.HasSuffix(s.url.Path, "/console/sign-in") }

var (
	baseElement = regexp.MustCompile(`<base href="([^"]*)">`)
	reference   = regexp.MustCompile(` (href|src|action|formaction)="([^"]*)"`)
)

// references returns every address in the page, by whether a form leads to it.
func (s screen) references() (links, forms []string) {
	base := baseElement.FindStringSubmatch(s.body)
	if base == nil {
		return nil, nil
	}
	from := must(s.url.Parse(base[1]))(s.t)
	for _, found := range reference.FindAllStringSubmatch(strings.Replace(s.body, base[0], "", 1), -1) {
		to := must(from.Parse(html.UnescapeString(found[2])))(s.t)
		if to.Fragment = ""; strings.HasSuffix(found[1], "action") {
			forms = append(forms, to.String())
		} else {
			links = append(links, to.String())
		}
	}
	return links, forms
}

// crawl follows every link from a page, within the workspace. Of addresses
// that differ only in their filters' values, it follows one.
func (v visitor) crawl(start string) (screens []screen) {
	v.Helper()
	filterValue, seen := regexp.MustCompile(`(type|trace|since|window)=[^&]*`), map[string]bool{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		kind := filterValue.ReplaceAllString(queue[0], "$1")
		if seen[kind] || strings.Contains(kind, "/console/w/") && !strings.Contains(kind, v.workspace) {
			continue
		}
		seen[kind] = true
		if !strings.HasPrefix(queue[0], v.URL()+"/console") {
			v.Fatalf("a link leaves the console: %s", queue[0])
		}
		s := v.view(queue[0])
		links, _ := s.references()
		screens, queue = append(screens, s), append(queue, links...)
	}
	return screens
}

var (
	postForm    = regexp.MustCompile(`(?s)<form[^>]* method="post" action="([^"]*)"[^>]*>(.*?)</form>`)
	hiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`)
)

// form returns the hidden fields of the page's form whose action ends as given,
// with further names and values.
func (s screen) form(action string, typed ...string) url.Values {
	s.t.Helper()
	for _, form := range postForm.FindAllStringSubmatch(s.body, -1) {
		if !strings.HasSuffix(form[1], action) {
			continue
		}
		values := url.Values{}
		for _, input := range hiddenInput.FindAllStringSubmatch(form[2], -1) {
			values.Set(input[1], html.UnescapeString(input[2]))
		}
		for pair := range slices.Chunk(typed, 2) {
			values.Set(pair[0], pair[1])
		}
		return values
	}
	s.t.Fatalf("%s has no form for %s", s.url, action)
	return nil
}
