package peer

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

// placeholder replaces a credential that a peer has quoted in its answer.
const placeholder = "[credential]"

// shortestSecret is the length below which a secret is not looked for, since it
// could be in an answer by chance.
const shortestSecret = 16

// A secret is what a request showed its peer, and the peer's caller must not learn.
type secret struct {
	spellings []string // as JSON text can have it; most secrets have one
	isPrefix  bool     // it is how every token under the gateway's key begins
}

// secretOf returns the secret in a request that has the given Authorization.
func secretOf(target Target, authorization string) (s secret) {
	_, token, _ := strings.Cut(authorization, " ")
	switch auth := target.Auth; {
	case auth.Mode == Delegated, auth.Scheme == SigV4, auth.Scheme == MutualTLS: // the caller's own, or none that can be used again
	case auth.Scheme == GatewayJWT: // a task can also hold the token of an earlier request
		s.add(token[:strings.IndexByte(token, '.')+1])
		s.isPrefix = true
	case auth.Query != "":
		s.add(target.Credential, url.QueryEscape(target.Credential))
	case auth.Username == "" && token != "" && !auth.usesGrant(): // the stored one may begin with "Bearer "
		s.add(token)
	default: // a password and its Basic form, a client secret and its grant, or a key alone
		s.add(token, target.Credential)
	}
	return s
}

// What JSON must escape, and what some of its encoders also do.
var (
	quoteEscapes  = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	optionEscapes = []*strings.Replacer{
		strings.NewReplacer("/", `\/`),                                                  // PHP
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`),                // Go
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "=", `\u003d`), // Gson
		strings.NewReplacer("<", `\u003C`, ">", `\u003E`, "&", `\u0026`, "+", `\u002B`), // .NET
	}
)

func (s *secret) add(texts ...string) {
	for _, text := range texts {
		if text = quoteEscapes.Replace(text); len(text) < shortestSecret || slices.Contains(s.spellings, text) {
			continue
		}
		s.spellings = append(s.spellings, text)
		for _, escapes := range optionEscapes {
			if other := escapes.Replace(text); !slices.Contains(s.spellings, other) {
				s.spellings = append(s.spellings, other)
			}
		}
	}
}

// Conceal removes the request's credential from a reply or an event of the response.
func (r *Response) Conceal(reply jsonrpc.Reply) (jsonrpc.Reply, error) {
	text, found := r.ConcealText(reply.Body.String())
	if !found {
		return reply, nil
	}
	body, err := rawjson.Adopt([]byte(text))
	if err != nil { // it was not inside a string
		return jsonrpc.Reply{}, refusal.PeerInvalidReply.New("the agent's answer quotes its credential")
	}
	return jsonrpc.ReplyOf(body), nil
}

// ConcealText removes the request's credential from JSON text, and reports whether it
// was there. If it was not, nothing is copied.
func (r *Response) ConcealText(text string) (_ string, found bool) {
	for _, spelling := range r.secret.spellings {
		if !strings.Contains(text, spelling) {
			continue
		}
		pieces := strings.Split(text, spelling)
		for i := 1; i < len(pieces) && r.secret.isPrefix; i++ {
			pieces[i] = strings.TrimLeft(pieces[i], tokenCharacters)
		}
		text, found = strings.Join(pieces, placeholder), true
	}
	return text, found
}

const tokenCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."
