package registry

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"strings"
)

// A Subject is one caller of an issuer, or a pattern for some.
type Subject struct {
	Issuer string `json:"issuer"` // its ID
	Name   string `json:"name"`
}

// hash returns what stands for the subject where a secret's hash would. It is of
// another algorithm, so that no secret can have it.
func (s Subject) hash() Hash {
	sum := sha512.Sum512_256([]byte(s.Issuer + " " + s.Name))
	return Hash(hex.EncodeToString(sum[:]))
}

// subjectCaller returns the caller with the narrowest key for a subject, or the
// zero Caller. A key that was revoked still counts, even once it has been removed,
// so that its subjects do not fall through to a wider one.
func (v *View) subjectCaller(ctx context.Context, s Subject) (Caller, error) {
	caller, err := v.caller(ctx, s.hash())
	if err == nil && caller.View == nil && !caller.revoked {
		var page *Entries
		if page, err = v.page(ctx, bucketOf(s.Issuer)); err != nil {
			return Caller{}, err
		}
		patterns := page.Patterns[s.Issuer]
		if i := slices.IndexFunc(patterns, func(pattern string) bool { return matchSubject(pattern, s.Name) }); i >= 0 {
			caller, err = v.caller(ctx, Subject{s.Issuer, patterns[i]}.hash())
		}
	}
	caller.Subject = s
	return caller, err
}

// matchSubject reports whether a pattern, in which * stands for any text, matches
// all of a subject. Unlike a rule's glob it minds letter case, as issuers do.
func matchSubject(pattern, subject string) bool {
	prefix, pattern, wild := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(subject, prefix)
	if !ok || !wild {
		return ok && rest == ""
	}
	for {
		piece, more, wild := strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(rest, piece)
		}
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
		pattern = more
	}
}

// patterns lists each issuer's subjects that have a wildcard, the narrowest first.
func (c *Contents) patterns() map[string][]string {
	all := map[string][]string{}
	for id, earlier := range c.Patterns {
		for _, pattern := range earlier {
			if hash := (Subject{id, pattern}).hash(); has(c.Revoked, hash) && !has(c.Keys, hash) {
				all[id] = append(all[id], pattern)
			}
		}
	}
	for _, key := range c.Keys {
		if strings.Contains(key.Subject, "*") {
			all[key.Issuer] = append(all[key.Issuer], key.Subject)
		}
	}
	fixed := func(pattern string) int { return len(pattern) - strings.Count(pattern, "*") }
	for _, patterns := range all {
		slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(fixed(b)-fixed(a), cmp.Compare(a, b)) })
	}
	return all
}
