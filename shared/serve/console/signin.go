package console

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// pageAddress matches a workspace's page. No segment begins with a dot, so it
// cannot climb out of the console.
var pageAddress = regexp.MustCompile(`^/w(/[\w-][\w.:-]*)+(\?[!-~]*)?$`)

// Next returns the page that the operator was on the way to, beneath the console. Anyone
// can make a link that names one, so it can carry no notice that a change was made.
func (v *visit) Next() string {
	next := pageAddress.FindString(v.Param("next"))
	if address, err := url.Parse(next); err == nil && address.Query().Has("done") {
		return withNotice(next, "unsent")
	}
	return next
}

// askToSignIn leads back afterwards to the page that was asked for, or to the one whose
// form was sent. Both that page and the sign-in's say that the form did nothing.
func (v *visit) askToSignIn() {
	query := url.Values{}
	if v.posted() {
		query.Set("done", "unsent")
		query.Set("next", withNotice(cmp.Or(v.Referrer(), "/w/"+v.r.PathValue("workspace")+"/agents"), "unsent"))
	} else if next := strings.TrimPrefix(v.Here(), v.root); pageAddress.MatchString(next) {
		query.Set("next", withNotice(next, ""))
	}
	v.redirect(strings.TrimSuffix(v.root+"/sign-in?"+query.Encode(), "?"))
}

func signInPage(v *visit) error {
	_, err := v.service.Operators().Provider(v.r.Context())
	if err != nil && !errors.Is(err, refusal.NotFound) {
		return err
	}
	v.show("signin", "Sign in", struct{ SSO bool }{err == nil})
	return nil
}

// proceed follows a step of signing in, or offers to try again if it failed.
func (v *visit) proceed(location string, err error) error {
	if err != nil {
		v.refuse(err)
		return signInPage(v)
	}
	v.redirect(location)
	return nil
}

func signIn(v *visit) error {
	return v.proceed(v.root+v.Next(), v.sessions.SignIn(v.w, v.r, v.r.PostFormValue("token")))
}

func beginSSO(v *visit) error { return v.proceed(v.sessions.Begin(v.w, v.r, v.Next())) }

func finishSSO(v *visit) error {
	location, err := v.sessions.Finish(v.w, v.r)
	return v.proceed(v.root+strings.TrimPrefix(location, v.service.ConsoleURL()), err)
}

func signOut(v *visit) error {
	err := v.sessions.SignOut(v.w, v.r)
	if err == nil {
		v.redirect(v.root + "/sign-in?done=signed-out")
	}
	return err
}
