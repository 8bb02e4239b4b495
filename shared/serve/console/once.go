package console

import (
	"context"
	"time"

	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// Every form that changes something has the template "once", which gives it these fields.
const (
	onceField = "once" // random, so that the form sent twice is known from two forms
	seenField = "seen" // the revision of what the page showed, if the change could undo a later one
)

// doubleClick is how soon a repeat is answered just as the first was. A later one
// may find things changed, so it does not say that its change holds.
const doubleClick = 5 * time.Second

// serveOnce serves a request, unless it is a form that has been carried out before.
func (v *visit) serveOnce(serve func(*visit) error) error {
	v.r = v.r.WithContext(admin.IfMatch(v.r.Context(), v.r.PostForm.Get(seenField)))
	if v.By.Name == "" || v.r.PostForm.Get(onceField) == "" {
		return serve(v)
	}
	var refused error
	earlier, err := v.sessions.Once(v.r, v.By, v.r.URL.RequestURI()+"\n"+v.r.PostForm.Encode(), func(ctx context.Context) *operator.Answer {
		v.r = v.r.WithContext(ctx)
		if refused = serve(v); refused != nil || v.Problem != nil {
			return nil
		}
		return &v.answer
	})
	switch {
	case err != nil:
		return err
	case earlier == nil:
		return refused
	case earlier.Page != nil, earlier.Location != "" && time.Since(earlier.Given) < doubleClick:
		v.answer = *earlier
	case earlier.Location != "":
		v.redirect(withNotice(earlier.Location, "repeated"))
	default:
		v.redirect(withNotice(v.Base()+v.Section(), "repeated"))
	}
	return nil
}
