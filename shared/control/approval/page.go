package approval

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{
			"style":    func() template.CSS { return template.CSS(pageCSS) },
			"clock":    clock,
			"left":     TimeLeft,
			"sentence": func(cause string) string { return strings.ToUpper(cause[:1]) + cause[1:] + "." },
		}).Parse(pageHTML))
	})
)

// A page is what the template shows. It has no Record if the link leads nowhere.
type page struct {
	*Record
	Standing Standing
	Preview  Preview
	Work     Work
	Approver string
	Choices  Choices
	Warning  string
	Problem  string
	Now      time.Time
}

// ServeHTTP serves a link, whose token is the path value "token". Mail scanners
// and chat previews open links, so only the form's POST decides.
func (s *Service) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	p, err := s.readPage(request.Context(), request.PathValue("token"))
	if err == nil && request.Method == http.MethodPost {
		request.Body = http.MaxBytesReader(w, request.Body, 64<<10)
		p.Record, err = s.decideByForm(request, p)
	}
	if p.Record != nil {
		var unread error
		if p.Choices, unread = s.Choices(request.Context(), p.Record, p.Approver); unread == nil {
			p.Warning, unread = s.Warning(request.Context(), p.Record)
		}
		p.Now = time.Now()
		p.Standing, err = p.Record.Standing(p.Now), cmp.Or(unread, err)
	}

	status := http.StatusOK
	switch {
	case errors.Is(err, ErrNotFound):
		status, p.Problem = http.StatusNotFound, "This link is not valid. It may be incomplete or too old, or you may no longer be an approver."
	case errors.Is(err, ErrDecided), errors.Is(err, ErrVoted):
		status, p.Problem = http.StatusConflict, "Nothing was changed: "+err.Error()+"."
	case errors.Is(err, refusal.InvalidParams), errors.Is(err, refusal.OperatorForbidden):
		status, p.Problem = refusal.From(err).Status, "Nothing was changed: "+refusal.From(err).Detail+"."
	case err != nil:
		slog.ErrorContext(request.Context(), "the approval page failed", "error", err)
		status, p = http.StatusServiceUnavailable, page{Problem: "Something went wrong. Open the link again to see where things stand."}
	}
	p.write(w, status)
}

func (s *Service) readPage(ctx context.Context, token string) (p page, err error) {
	if p.Record, p.Approver, err = s.openLink(ctx, token); err != nil {
		return page{}, err
	}
	if p.Preview, err = s.Preview(ctx, p.Record); err == nil {
		p.Work, err = s.Work(ctx, p.Record)
	}
	return p, err
}

func (s *Service) decideByForm(request *http.Request, p page) (*Record, error) {
	decision := request.PostFormValue("decision")
	if decision != "approve" && decision != "deny" || len(request.PostForm["decision"]) != 1 {
		return p.Record, refusal.InvalidParams.New("the form must say decision=approve or decision=deny")
	}
	return s.Decide(request.Context(), p.Record, Vote{
		By: p.Approver, Approve: decision == "approve", Reason: request.PostFormValue("reason"),
	})
}

func (p page) write(w http.ResponseWriter, status int) {
	var body bytes.Buffer
	if err := pageTemplate().Execute(&body, p); err != nil {
		panic(err) // the template and its data are the package's own
	}
	style := sha256.Sum256([]byte(pageCSS))
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(style[:])+
		"'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
	header.Set("Referrer-Policy", "no-referrer") // the address is the credential
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // an approver who has left can open the link again
}

// Refresh returns the seconds after which the page reloads itself. It is zero
// if the page has a form to type in, or the approval has ended. The wait grows
// with the time since the last change, so a forgotten tab makes only about
// thirty requests in a day.
func (p page) Refresh() int {
	if p.Record == nil || p.Choices.Deny || p.State.Ended() {
		return 0
	}
	latest := p.Created
	if n := len(p.Votes); n > 0 {
		latest = p.Votes[n-1].At
	}
	return max(2, int(p.Now.Sub(cmp.Or(p.Decided, latest)).Seconds()/2))
}

// TimeLeft says roughly how far off a deadline is.
func TimeLeft(deadline time.Time) string {
	switch left := max(0, time.Until(deadline)); {
	case left >= 48*time.Hour:
		return fmt.Sprintf("%d days", left/(24*time.Hour))
	case left >= time.Hour:
		return fmt.Sprintf("%d h %d min", left/time.Hour, left%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d min %d s", left/time.Minute, left%time.Minute/time.Second)
	}
}
