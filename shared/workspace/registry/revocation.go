package registry

import (
	"slices"
	"strings"
	"time"
)

// A RevokedSubject is a subject, or a pattern, that is shut out of every issuer with a
// URL. An issuer's ID is the operator's to change, so a revocation cannot rest on it.
type RevokedSubject struct {
	URL  string    `json:"url"`
	Name string    `json:"name"`
	Time time.Time `json:"time"`
}

func (r RevokedSubject) hash() Hash { return Subject{r.URL, r.Name}.hash() }

// Readmit undoes the revocation of a key's subject, for every issuer with the same URL.
func (c *Contents) Readmit(key Key) {
	by := c.Settings.Issuer(key.Issuer)
	if by == nil {
		return
	}
	url := by.Address().Issuer
	delete(c.RevokedSubjects, RevokedSubject{URL: url, Name: key.Subject}.hash())
	for _, id := range c.Settings.issuersAt(url) {
		delete(c.Revoked, Subject{id, key.Subject}.hash())
	}
}

// followIssuers runs after every edit, and is given the contents from before
// it. If an issuer has been renamed, its keys and revocations follow it. Each
// revocation is recorded under every issuer ID that it applies to, so that a
// hop finds it on the same page as the key.
func (c *Contents) followIssuers(before *Contents) {
	c.moveKeys(before)
	note := func(issuer, name string, at time.Time) {
		if by := c.Settings.Issuer(issuer); by != nil {
			if r := (RevokedSubject{by.Address().Issuer, name, at}); !has(c.RevokedSubjects, r.hash()) {
				c.RevokedSubjects[r.hash()] = r
			}
		}
	}
	for hash, at := range c.Revoked {
		if key := c.Keys[hash]; key.Issuer != "" {
			note(key.Issuer, key.Subject, at)
		}
	}
	for hash, r := range before.RevokedSubjects { // an issuer can also keep its ID and change its URL
		for _, id := range before.Settings.issuersAt(r.URL) {
			if has(c.RevokedSubjects, hash) {
				note(id, r.Name, r.Time)
			}
		}
	}
	for _, r := range c.RevokedSubjects {
		for _, id := range c.Settings.issuersAt(r.URL) {
			if hash := (Subject{id, r.Name}).hash(); !has(c.Revoked, hash) {
				c.Revoked[hash] = r.Time
			}
			if strings.Contains(r.Name, "*") && !slices.Contains(c.Patterns[id], r.Name) {
				c.Patterns[id] = append(slices.Clip(c.Patterns[id]), r.Name)
			}
		}
	}
}

// moveKeys gives a renamed issuer the keys that still have its old ID, such as those
// that no file declares. Otherwise their subjects would fall through to wider keys.
func (c *Contents) moveKeys(before *Contents) {
	for hash, key := range c.Keys {
		old := before.Settings.Issuer(key.Issuer)
		if old == nil || c.Settings.Issuer(key.Issuer) != nil {
			continue
		}
		if renamed := c.Settings.issuerOf(old.Address()); renamed != nil {
			if key.Issuer = renamed.ID; !has(c.Keys, key.Hash()) {
				delete(c.Keys, hash)
				c.Keys[key.Hash()] = key
			}
		}
	}
}

// issuersAt returns the IDs of the issuers with a URL.
func (s *Settings) issuersAt(url string) (ids []string) {
	for i := range s.Issuers {
		if s.Issuers[i].Address().Issuer == url {
			ids = append(ids, s.Issuers[i].ID)
		}
	}
	return ids
}
