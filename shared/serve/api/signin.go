package api

import (
	"net/http"
	"slices"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/workspace/issuer"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// resourcePath comes before a tool server's path in that of its OAuth metadata.
const resourcePath = "/.well-known/oauth-protected-resource"

// resourceMetadata tells a client where to sign its user in, as RFC 9728 has it.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported,omitempty"`
	Methods  []string `json:"bearer_methods_supported"`
}

// serverPath returns the path and query by which a request names a tool server, or ""
// if no server could have them.
func serverPath(r *http.Request) string {
	switch server, workspace := r.PathValue("server"), r.URL.Query().Get("workspace"); {
	case !registry.IsID(server), workspace != "" && !registry.IsID(workspace):
		return ""
	case workspace != "":
		return "/mcp/" + server + "?workspace=" + workspace
	default:
		return "/mcp/" + server
	}
}

// pointToSignIn completes a 401. It says the same whether or not the server exists.
func (s *Server) pointToSignIn(w http.ResponseWriter, r *http.Request) {
	if path := serverPath(r); path != "" {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.Pipeline.PublicURL+resourcePath+path+`"`)
	}
}

func (s *Server) serveResourceMetadata(w http.ResponseWriter, r *http.Request) {
	issuers, err := s.Pipeline.Registry.SignInIssuers(r.Context(), r.PathValue("server"), r.URL.Query().Get("workspace"))
	if err != nil {
		writeError(w, r, err)
		return
	}
	metadata := resourceMetadata{Resource: s.Pipeline.PublicURL + serverPath(r), Methods: []string{"header"}}
	issuers = fittest(issuers, metadata.Resource)
	for _, by := range issuers {
		if !slices.Contains(metadata.Servers, by.URL) {
			metadata.Servers = append(metadata.Servers, by.URL)
		}
	}
	metadata.Scopes = issuers[0].Scopes // clients take the first
	w.Header().Set("Cache-Control", "public, max-age=60")
	writeJSON(w, http.StatusOK, rawjson.Marshal(metadata))
}

// fittest returns the issuers whose audience is the resource, since that is what a client
// asks for. Failing those it returns the issuers of users, and failing those all.
func fittest(issuers []issuer.Issuer, resource string) []issuer.Issuer {
	for _, unfit := range []func(issuer.Issuer) bool{
		func(by issuer.Issuer) bool { return by.Audience != resource },
		func(by issuer.Issuer) bool { return !by.Users },
	} {
		if fit := slices.DeleteFunc(slices.Clone(issuers), unfit); len(fit) > 0 {
			return fit
		}
	}
	return issuers
}
