package api

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/protocol/a2a/translate"
	"github.com/hopgate/hopgate/shared/protocol/jsonrpc"
)

const (
	cardPath    = "/.well-known/agent-card.json"
	oldCardPath = "/.well-known/agent.json" // before 0.3
)

// bareBinding gives a result bare, and refusals as an operation's path does.
type bareBinding struct{ jsonRPC }

func (bareBinding) reply(reply jsonrpc.Reply) (int, rawjson.Value) {
	return http.StatusOK, reply.Result
}

func (s *Server) serveCard(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "private, no-cache") // it depends on the key
	w.Header().Set("Vary", "A2A-Version")
	version := a2a.V03
	if asked := translate.Asked(r.Header, r.URL.Query()); asked == a2a.V10 || asked == a2a.V11 {
		version = a2a.V10
	}
	x := exchange{bareBinding{jsonRPC{a2a.ExtendedCard}}, w, a2a.NewRequest(a2a.ExtendedCard, version, rawjson.Null, rawjson.Value{})}
	response := s.Pipeline.Call(r.Context(), newRequest(r, x.request, nil))
	if response.Refusal == nil {
		tag := entityTag(response.Reply.Result)
		if w.Header().Set("ETag", "W/"+tag); strings.Contains(r.Header.Get("If-None-Match"), tag) {
			nameHop(x.w, response)
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	x.write(response)
}

// entityTag names what a card says and which keys signed it. It is a weak tag,
// since the signatures themselves differ each time.
func entityTag(card rawjson.Value) string {
	texts := []string{card.With(rawjson.Value{}, "signatures").String()}
	for signature := range card.Get("signatures").Elements() {
		texts = append(texts, signature.Get("protected").String())
	}
	sum := sha256.Sum256([]byte(strings.Join(texts, "")))
	return `"` + hex.EncodeToString(sum[:16]) + `"`
}

func (s *Server) serveKeys(w http.ResponseWriter, r *http.Request) {
	var keys rawjson.Value
	data, err := s.Pipeline.Signer.JWKS(r.Context())
	if err == nil {
		keys, err = rawjson.AdoptOwn(data)
	}
	if err != nil {
		writeError(w, r, err)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=300")
	writeJSON(w, http.StatusOK, keys)
}

// serveSlashHint meets JavaScript clients, which resolve the card's path against
// their base URL and so lose the agent unless it ends in a slash.
func (*Server) serveSlashHint(w http.ResponseWriter, r *http.Request) {
	writeError(w, r, refusal.RouteNotFound.New("this path names no agent; end the client's base URL in a slash: /a2a/{agent}/"))
}
