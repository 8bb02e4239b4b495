package hop

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/protocol/call"
	"github.com/hopgate/hopgate/shared/protocol/mcp"
)

// Callers share the server's credential, so the server would let any of them use a
// session or a state that it gave to another. Each is given out encrypted, together
// with the caller that got it.

// A serverState is what a call has brought back to its server, as the server gave it out.
type serverState struct {
	session       string
	state, cursor rawjson.Value
}

// A boundValue is bound to the workspace, the server and the key by its encryption.
type boundValue struct {
	Value    rawjson.Value `json:"v"`
	User     string        `json:"u,omitzero"`
	Follower string        `json:"f,omitzero"` // as for a task
}

// The kinds of value, which cannot stand in for one another.
const (
	kindOfSession = "mcp session"
	kindOfState   = "mcp state"
	kindOfCursor  = "mcp cursor" // into a list of everyone's tasks
)

func (p *Pipeline) encryptValue(ctx context.Context, c *resolved, what string, value rawjson.Value) (string, error) {
	key, user := call.SplitIdentity(c.Caller.Identity)
	data, _ := json.Marshal(boundValue{value, user, c.follower}) // plain data
	encrypted, err := p.Keyring.Encrypt(ctx, delegation.TaskPurpose, data, what, c.Caller.Workspace, c.Target, key)
	return base64.RawURLEncoding.EncodeToString(encrypted), err
}

// decryptValue returns the absent Value if the token is not this caller's. One that was
// given to no user serves all of them: an agent connects once, and then works for many.
func (p *Pipeline) decryptValue(ctx context.Context, c *resolved, what, token string) (none rawjson.Value, _ error) {
	key, user := call.SplitIdentity(c.Caller.Identity)
	encrypted, _ := base64.RawURLEncoding.DecodeString(token) // what is left of a bad one is not authentic
	data, err := p.Keyring.Decrypt(ctx, delegation.TaskPurpose, encrypted, what, c.Caller.Workspace, c.Target, key)
	if errors.Is(err, keyring.ErrNotAuthentic) {
		return none, nil
	}
	var s boundValue
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil || s.User != "" && s.User != user && s.Follower != c.Caller.Identity {
		return none, err
	}
	return s.Value, nil
}

func (p *Pipeline) decryptState(ctx context.Context, c *resolved, request mcp.Request) (s serverState, err error) {
	open := func(what, token string, refused *refusal.Kind, name string) (value rawjson.Value) {
		if err == nil {
			if value, err = p.decryptValue(ctx, c, what, token); err == nil && value.IsZero() {
				err = refused.New("%s is not one that this caller was given", name)
			}
		}
		return value
	}
	if token := c.Header.Get(mcp.SessionHeader); token != "" && !request.IsStateless() {
		s.session = open(kindOfSession, token, refusal.SessionEnded, "the session").Text()
	}
	if request.State.IsSet() {
		s.state = open(kindOfState, request.State.Text(), refusal.InvalidParams, "params.requestState")
	}
	if request.Method == mcp.ListTasks && request.Params.Get("cursor").IsSet() {
		s.cursor = open(kindOfCursor, request.Params.Get("cursor").Text(), refusal.InvalidParams, "params.cursor")
	}
	return s, err
}

// restore puts the server's own values back in a request and its header.
func (s serverState) restore(request mcp.Request, header http.Header) mcp.Request {
	if s.session != "" {
		header[mcp.SessionHeader] = []string{s.session}
	}
	if !s.state.IsZero() {
		request = request.WithParam(s.state, "requestState")
	}
	if !s.cursor.IsZero() {
		request = request.WithParam(s.cursor, "cursor")
	}
	return request
}

// giveSession readies the header of a session that the server has begun. It must go out with
// the server's first message, which need not be its answer.
func (l *toolLink) giveSession(ctx context.Context) error {
	session := l.response.Header.Get(mcp.SessionHeader)
	if session == "" || l.request.Method != mcp.Initialize {
		return nil
	}
	token, err := l.encryptValue(ctx, l.call, kindOfSession, rawjson.String(session))
	if err != nil {
		l.response.Body.Close()
		return err
	}
	l.header = http.Header{mcp.SessionHeader: {token}}
	return nil
}

// encryptState encrypts what a result gives the caller to bring back.
func (l *toolLink) encryptState(ctx context.Context, result rawjson.Value) (_ rawjson.Value, err error) {
	encrypt := func(what string, value rawjson.Value) (token string) {
		if err == nil {
			token, err = l.encryptValue(ctx, l.call, what, value)
		}
		return token
	}
	if state := result.Get("requestState"); state.IsSet() {
		result = result.With(rawjson.String(encrypt(kindOfState, state)), "requestState")
	}
	if l.request.Method == mcp.ListTasks && result.Get("nextCursor").IsSet() {
		result = result.With(rawjson.String(encrypt(kindOfCursor, result.Get("nextCursor"))), "nextCursor")
	}
	return result, err
}
