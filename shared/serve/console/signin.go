package console

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/hopgate/hopgate/shared/base/refusal"
)

// pageAddress matches a workspace's page. No segment begins with a dot, so it
// cannot climb out of the console.
var pageAddress = regexp.MustCompile(`^/w(/[\w-][\w.:-]*)+(\?[!-~]*)?$`)

// Next returns the page that the operator was on the way to, beneath the console.
func (v *visit) Next() string { return pageAddress.FindString(v.Param("next")) }

func (v *visit) askToSignIn() {
	location := v.root + "/sign-in"
	if next := strings.TrimPrefix(v.Here(), v.root); !v.posted() && pageAddress.MatchString(next) {
		location += "?next=" + url.QueryEscape(next)
	}
	v.redirect(location)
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

func finishSSO(v *visit) error { return v.proceed(v.sessions.Finish(v.w, v.r)) }

func signOut(v *visit) error {
	err := v.sessions.SignOut(v.w, v.r)
	if err == nil {
		v.redirect(v.root + "/sign-in?done=signed-out")
	}
	return err
}
