//go:build aws && linux

package rig

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A restAPI is the routes of API Gateway.
type restAPI struct {
	stage     string // with its leading slash
	binary    bool   // every body is base64
	root      *resource
	resources map[string]*resource
	responses map[string]gatewayResponse // by type
}

type resource struct {
	path     string
	part     string
	children []*resource
	methods  map[string]integration
}

type integration struct {
	function string // its ARN
	timeout  time.Duration
}

type gatewayResponse struct {
	status     int
	body       string
	parameters map[string]string
}

func (a *restAPI) create(p properties) (attributes, error) {
	var declared struct{ BinaryMediaTypes []string }
	err := p.into(&declared)
	a.binary = slices.Contains(declared.BinaryMediaTypes, "*/*")
	a.root.methods = map[string]integration{}
	a.resources = map[string]*resource{"root": a.root}
	a.responses = map[string]gatewayResponse{
		"MISSING_AUTHENTICATION_TOKEN": {status: http.StatusForbidden, body: `{"message":"Missing Authentication Token"}`},
		"REQUEST_TOO_LARGE":            {status: http.StatusRequestEntityTooLarge, body: `{"message":"Request Too Long"}`},
		"INTEGRATION_TIMEOUT":          {status: http.StatusGatewayTimeout, body: `{"message":"Endpoint request timed out"}`},
		"INTEGRATION_FAILURE":          {status: http.StatusBadGateway, body: `{"message":"Internal server error"}`},
	}
	return attributes{"Ref": newName(), "RootResourceId": "root"}, err
}

func (a *restAPI) addResource(id string, p properties) error {
	parent, part := a.resources[p.text("ParentId")], p.text("PathPart")
	child := &resource{path: parent.path + "/" + part, part: part, methods: map[string]integration{}}
	if child.rank() > 0 && slices.ContainsFunc(parent.children, func(other *resource) bool { return other.rank() > 0 }) {
		return fmt.Errorf("%s has a sibling that is also a variable", child.path)
	}
	a.resources[id], parent.children = child, append(parent.children, child)
	slices.SortFunc(parent.children, func(a, b *resource) int { return a.rank() - b.rank() })
	return nil
}

// rank orders siblings as they are tried: literal, variable, greedy.
func (r *resource) rank() int { return strings.Count(r.part, "{") + strings.Count(r.part, "+}") }

func (a *restAPI) addMethod(p properties) error {
	var declared struct {
		Integration struct {
			URI                  string `json:"Uri"`
			ResponseTransferMode string
			TimeoutInMillis      int
		}
	}
	if err := p.into(&declared); err != nil {
		return err
	}
	_, target, _ := strings.Cut(declared.Integration.URI, "/functions/")
	function, action, _ := strings.Cut(target, "/")
	if declared.Integration.ResponseTransferMode != "STREAM" {
		return errors.New("the rig models only streamed integrations; a buffered deployment is tested on MiniStack")
	}
	i := integration{function, time.Duration(declared.Integration.TimeoutInMillis) * time.Millisecond}
	if action != "response-streaming-invocations" || i.timeout > streamedLimit {
		return fmt.Errorf("API Gateway refuses the integration %+v", declared.Integration)
	}
	a.resources[p.text("ResourceId")].methods[p.text("HttpMethod")] = i
	return nil
}

func (a *restAPI) addResponse(p properties) error {
	var declared struct{ ResponseTemplates, ResponseParameters map[string]string }
	if err := p.into(&declared); err != nil {
		return err
	}
	status, err := strconv.Atoi(p.text("StatusCode"))
	a.responses[p.text("ResponseType")] = gatewayResponse{
		status, declared.ResponseTemplates["application/json"], declared.ResponseParameters,
	}
	return err
}

// find returns the resource that serves a path's segments with the method.
func (r *resource) find(segments []string, method string) (*resource, integration) {
	if len(segments) == 0 {
		if i := cmp.Or(r.methods[method], r.methods["ANY"]); i.function != "" {
			return r, i
		}
		return nil, integration{}
	}
	for _, child := range r.children {
		rest := segments[1:]
		if child.rank() == 2 {
			rest = nil
		} else if child.rank() == 0 && child.part != segments[0] {
			continue
		}
		if found, i := child.find(rest, method); found != nil {
			return found, i
		}
	}
	return nil, integration{}
}

func (a *restAPI) refuse(w http.ResponseWriter, kind string) {
	w.Header().Set("Content-Type", "application/json")
	for name, quoted := range a.responses[kind].parameters {
		w.Header().Set(strings.TrimPrefix(name, "gatewayresponse.header."), strings.Trim(quoted, "'"))
	}
	w.WriteHeader(a.responses[kind].status)
	fmt.Fprint(w, a.responses[kind].body)
}
