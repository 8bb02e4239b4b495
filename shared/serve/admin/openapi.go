package admin

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/schema"
)

// OpenAPI describes every operation, from the same table that serves them.
var OpenAPI = define("GET", "/openapi.json", everyone, (*Service).openAPI, "Get this document")

type (
	apiDocument struct {
		OpenAPI    string                             `json:"openapi"`
		Info       map[string]string                  `json:"info"`
		Servers    []map[string]string                `json:"servers,omitempty"`
		Security   []map[string][]string              `json:"security"`
		Paths      map[string]map[string]apiOperation `json:"paths"`
		Components apiComponents                      `json:"components"`
	}
	apiComponents struct {
		Schemas         map[string]*schema.Schema    `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	}
	apiOperation struct {
		ID         string             `json:"operationId"`
		Summary    string             `json:"summary"`
		Need       Need               `json:"x-role"`
		Parameters []apiParameter     `json:"parameters,omitzero"`
		Body       *apiBody           `json:"requestBody,omitzero"`
		Responses  map[string]apiBody `json:"responses"`
	}
	apiParameter struct {
		Name        string         `json:"name,omitzero"`
		In          string         `json:"in,omitzero"`
		Description string         `json:"description,omitzero"`
		Required    bool           `json:"required,omitzero"`
		Schema      *schema.Schema `json:"schema"`
	}
	apiBody struct {
		Description string                  `json:"description,omitzero"`
		Required    bool                    `json:"required,omitzero"`
		Headers     map[string]apiParameter `json:"headers,omitzero"`
		Content     map[string]apiParameter `json:"content"`
	}
)

func (s *Service) openAPI(context.Context, Operator, struct{}) (Document, error) {
	types := schema.Generator{Shared: map[string]*schema.Schema{}, SharedAt: "#/components/schemas/"}
	api := apiDocument{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "Hopgate admin API", "version": "1"},
		Servers:    []map[string]string{{"url": s.pipeline.PublicURL}},
		Security:   []map[string][]string{{"operatorToken": {}}},
		Paths:      map[string]map[string]apiOperation{},
		Components: apiComponents{types.Shared, map[string]map[string]string{"operatorToken": {"type": "http", "scheme": "bearer"}}},
	}
	for _, route := range Routes {
		if api.Paths[route.Path] == nil {
			api.Paths[route.Path] = map[string]apiOperation{}
		}
		api.Paths[route.Path][strings.ToLower(route.Method)] = route.describe(types)
	}
	body, err := json.Marshal(api, json.Deterministic(true))
	return Document{Type: "application/json", Body: body}, err
}

func (route Route) describe(types schema.Generator) apiOperation {
	op := apiOperation{
		ID: strings.ToLower(route.Method) +
			strings.TrimRight(notAlphanumeric.ReplaceAllString(strings.TrimPrefix(route.Path, prefix), "_"), "_"),
		Summary: route.Summary, Need: route.Need,
		Responses: map[string]apiBody{
			"200":     {Description: "Done", Content: asJSON(types.For(route.Out))},
			"default": {Description: "Refused", Content: asJSON(types.For(reflect.TypeFor[failureBody]()))},
		},
	}
	if route.Out == reflect.TypeFor[Document]() {
		text := &schema.Schema{Type: "string"}
		anything := map[string]apiParameter{"*/*": {Schema: new(schema.Schema)}}
		op.Responses["200"] = apiBody{Description: "The document", Content: anything, Headers: map[string]apiParameter{
			nextHeader:     {Description: "Where the next page starts", Schema: text},
			cursorHeader:   {Description: "Where an export goes on, even after its last page", Schema: text},
			archivedHeader: {Description: "If an export's earlier events are in the archive, the from that includes them", Schema: text},
			unsealedHeader: {Description: "Present if the sealer is behind, so that the newest events are missing", Schema: text},
		}}
	}
	body := types.Object(route.In)
	for _, f := range schema.Fields(route.In) {
		parameter := apiParameter{Name: f.Name, In: "query", Required: !f.Optional, Schema: body.Properties[f.Name]}
		if strings.Contains(route.Path, "{"+f.Name+"}") {
			parameter.In, parameter.Required = "path", true
		} else if route.Method != http.MethodGet {
			continue
		}
		op.Parameters = append(op.Parameters, parameter)
		delete(body.Properties, f.Name)
		body.Required = slices.DeleteFunc(body.Required, func(name string) bool { return name == f.Name })
	}
	if len(body.Properties) > 0 {
		op.Body = &apiBody{Required: len(body.Required) > 0, Content: asJSON(body)}
	}
	return op
}

func asJSON(s *schema.Schema) map[string]apiParameter {
	return map[string]apiParameter{"application/json": {Schema: s}}
}
