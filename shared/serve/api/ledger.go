package api

import (
	"net/http"
	"time"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation"
	"github.com/hopgate/hopgate/shared/control/delegation/ledger"
	"github.com/hopgate/hopgate/shared/hop"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
)

func (s *Server) serveAdmit(w http.ResponseWriter, r *http.Request) {
	var in delegation.AdmitRequest
	unread := readInto(w, r, &in)
	x := exchange{binding: bareBinding{jsonRPC{a2a.Send}}, w: w}
	x.write(s.Pipeline.Admit(r.Context(), newRequest(r, a2a.Request{}, unread), in))
}

func (s *Server) settle(w http.ResponseWriter, r *http.Request, caller hop.Caller) (delegation.SettleResponse, error) {
	var in delegation.SettleRequest
	if err := readInto(w, r, &in); err != nil {
		return delegation.SettleResponse{}, err
	}
	return s.Pipeline.Settle(r.Context(), caller, in)
}

func (s *Server) tree(_ http.ResponseWriter, r *http.Request, caller hop.Caller) (*ledger.View, error) {
	return s.Pipeline.Tree(r.Context(), caller, r.PathValue("root"), r.URL.Query().Get("cursor"))
}

func (s *Server) cancelRoot(_ http.ResponseWriter, r *http.Request, caller hop.Caller) (delegation.CancelResponse, error) {
	return s.Pipeline.CancelOwnRoot(r.Context(), caller, r.PathValue("root"))
}

func (s *Server) search(_ http.ResponseWriter, r *http.Request, caller hop.Caller) (page ledger.Page[ledger.Work], err error) {
	query := r.URL.Query()
	q := ledger.Query{Text: query.Get("q"), Cursor: query.Get("cursor")}
	if since := query.Get("since"); since != "" {
		if q.Since, err = time.Parse(time.RFC3339, since); err != nil {
			return page, refusal.InvalidParams.New("since must be a time such as 2030-12-31T18:00:00Z")
		}
	}
	return s.Pipeline.Search(r.Context(), caller, q)
}
