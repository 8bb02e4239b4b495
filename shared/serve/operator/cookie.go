package operator

import (
	"net/http"
	"time"
)

// ended is the lifetime that removes a cookie.
const ended = -time.Second

// cookieName has, over HTTPS, the prefix that stops a sibling domain from
// setting it. All of API Gateway's customers are siblings.
func (s *Sessions) cookieName(name string) string {
	if s.secure {
		return "__Host-" + name
	}
	return name
}

// setCookie is Lax, not Strict, so that the cookie comes back from the provider.
func (s *Sessions) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: s.cookieName(name), Value: value, Path: s.path, MaxAge: int(lifetime / time.Second),
		Secure: s.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if s.secure {
		cookie.Path = "/" // the prefix demands it
	}
	http.SetCookie(w, cookie)
}

func (s *Sessions) cookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

const noticeCookie = "hopgate-notice"

// LeaveNotice has the browser bring a word to the next page that it opens.
func (s *Sessions) LeaveNotice(w http.ResponseWriter, word string) {
	s.setCookie(w, noticeCookie, word, time.Minute)
}

// TakeNotice returns the word that was left, if any. No later page gets it.
func (s *Sessions) TakeNotice(w http.ResponseWriter, r *http.Request) string {
	word := s.cookie(r, noticeCookie)
	if word != "" {
		s.setCookie(w, noticeCookie, "", ended)
	}
	return word
}
