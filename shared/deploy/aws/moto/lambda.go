//go:build aws

package moto

import (
	"io"
	"net/http"
)

// HandleFunction has invoke answer the state machines' calls to a Lambda
// function. It works only on a moto that this process started.
func (s *Server) HandleFunction(arn string, invoke func(event []byte) ([]byte, error)) {
	s.functions.Store(arn, invoke)
}

func (s *Server) serveInvoke(w http.ResponseWriter, r *http.Request) {
	invoke, ok := s.functions.Load(r.PathValue("arn"))
	event, err := io.ReadAll(r.Body)
	if !ok || err != nil {
		http.NotFound(w, r)
		return
	}
	payload, err := invoke.(func([]byte) ([]byte, error))(event)
	if err != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		payload = []byte(`{"errorType":"Error","errorMessage":"the function failed"}`)
	}
	_, _ = w.Write(payload) // moto has gone
}
