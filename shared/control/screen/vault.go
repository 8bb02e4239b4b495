package screen

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/pii"
	"github.com/hopgate/hopgate/shared/port/store"
)

// ErrNoToken is the error for a token that is malformed, unknown, expired or erased.
var ErrNoToken = errors.New("there is no such token; it may have expired or been erased")

// An Entry is what a token stands for.
type Entry struct {
	Token   string    `json:"token"`
	Type    pii.Type  `json:"type"`
	Value   string    `json:"value"`
	Caller  string    `json:"caller"`
	Expires time.Time `json:"expires"`
}

// Tokens are the tokens of one request, with their values.
type Tokens struct{ values map[string]string }

// String keeps the values out of logs.
func (t Tokens) String() string { return fmt.Sprintf("%d tokens", len(t.values)) }

// Reveal returns what a token, with or without its brackets, stands for.
func (s *Screen) Reveal(ctx context.Context, workspace, token string) (Entry, error) {
	token, err := parseToken(token)
	if err != nil {
		return Entry{}, err
	}
	item, found, err := store.Read(ctx, s.store, tokenKey(workspace, token))
	if err != nil {
		return Entry{}, err
	}
	if !found {
		return Entry{}, ErrNoToken
	}
	return s.openEntry(ctx, item)
}

// Erase returns the operations that make a token stand for nothing. They do no
// harm if it already does.
func Erase(workspace, token string) ([]store.Op, error) {
	token, err := parseToken(token)
	if err != nil {
		return nil, err
	}
	return []store.Op{&store.Delete{Key: tokenKey(workspace, token)}}, nil
}

func parseToken(text string) (string, error) {
	token := "[" + strings.Trim(text, "[] \t\r\n") + "]"
	if pii.TokenAt(token) != token {
		return "", ErrNoToken
	}
	return token, nil
}

func tokenKey(workspace, token string) store.Key { return TokenSpace.Key(workspace+"#"+token, "") }

func (s *Screen) openEntry(ctx context.Context, item store.Item) (entry Entry, err error) {
	plain, err := s.keys.Decrypt(ctx, TokenPurpose, item.Value, item.Partition)
	if err != nil {
		return entry, err
	}
	return entry, json.Unmarshal(plain, &entry)
}

// A vault is one exchange's view of the stored tokens.
type vault struct {
	*Screen
	ctx    context.Context
	scope  Scope
	known  map[string]string // by token; empty for one that is not the caller's
	writes []store.Op
}

// tokenize returns the token for a value. It depends on the caller, so one
// caller can neither overwrite nor test for another's value.
func (j *judge) tokenize(kind pii.Type, value string) string {
	if j.failure != nil || j.Screen == nil { // a trial has no keys
		return ""
	}
	token, err := j.issue(kind, value)
	if err != nil {
		j.fail(refusal.PIIEnforcementFailed.New("a value of type %s could not be tokenized", kind).Because(err))
	}
	if len(j.writes) > defaults.MaxPIITokens {
		j.fail(refusal.PIIEnforcementFailed.New("the request holds more than %d different values to tokenize", defaults.MaxPIITokens))
	}
	return token
}

func (j *judge) issue(kind pii.Type, value string) (string, error) {
	key, err := j.keys.First(j.ctx, TokenPurpose)
	if err != nil {
		return "", err
	}
	token := pii.FormatToken(kind, key.MAC(j.scope.Workspace, j.scope.Caller, string(kind), value))
	if j.known[token] != "" {
		return token, nil
	}
	j.remember(token, value)
	put := &store.Put{Key: tokenKey(j.scope.Workspace, token), Expires: time.Now().Add(j.rules.lifetime).Truncate(time.Second)}
	plain, err := json.Marshal(Entry{token, kind, value, j.scope.Caller, put.Expires.UTC()}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "", err
	}
	put.Value, err = j.keys.Encrypt(j.ctx, TokenPurpose, plain, put.Partition)
	j.writes = append(j.writes, put)
	return token, err
}

func (v *vault) remember(token, value string) {
	if v.known == nil {
		v.known = map[string]string{}
	}
	v.known[token] = value
}

func (j *judge) restores() bool {
	return j.rules.detector.Tokens && !j.outbound && j.scope.Caller != ""
}

// restore returns the value behind a token, if the scope's caller sent it.
func (j *judge) restore(token string) (value string, ok bool) {
	if !j.restores() {
		return "", false
	}
	token = pii.Value(token)
	if value, ok := j.scope.Issued.values[token]; ok {
		return value, true
	}
	j.prefetch(token) // one that was escaped, split or in a file is new here
	return j.known[token], j.known[token] != ""
}

// prefetch looks up, in one round trip, the tokens that text plainly shows.
func (j *judge) prefetch(text string) {
	if !j.restores() || j.failure != nil {
		return
	}
	var gets []store.Op
	for len(j.known) < defaults.MaxPIITokenLookups {
		start := strings.IndexByte(text, '[')
		if start < 0 {
			break
		}
		token := pii.TokenAt(text[start:])
		text = text[start+1:]
		if _, seen := j.known[token]; token != "" && !seen && j.scope.Issued.values[token] == "" {
			j.remember(strings.Clone(token), "")
			gets = append(gets, &store.Get{Key: tokenKey(j.scope.Workspace, token)})
		}
	}
	if err := j.load(gets); err != nil {
		j.fail(refusal.PIIEnforcementFailed.New("the reply's tokens could not be restored").Because(err))
	}
}

func (v *vault) load(gets []store.Op) error {
	if len(gets) == 0 {
		return nil
	}
	ctx, cancel := store.Detach(v.ctx)
	defer cancel()
	if err := v.store.Do(ctx, gets...); err != nil {
		return err
	}
	for _, op := range gets {
		if get := op.(*store.Get); get.Found {
			entry, err := v.openEntry(ctx, get.Item)
			if err != nil {
				return err
			}
			if entry.Caller == v.scope.Caller {
				v.known[entry.Token] = entry.Value
			}
		}
	}
	return nil
}
