package integration

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// A contract is an HTTP transport that holds the admin API to its OpenAPI document.
type contract struct {
	w        *world
	document rawjson.Value
	compiler *jsonschema.Compiler
	routes   *http.ServeMux
}

// byContract returns a root client whose every exchange is checked.
func (w *world) byContract() admin.Client {
	document := must(admin.OpenAPI.Call(w.Context(), w.admin(), struct{}{}))(w).Body
	c := &contract{w, rawjson.MustParse(string(document)), jsonschema.NewCompiler(), http.NewServeMux()}
	c.compiler.AssertFormat()
	if err := c.compiler.AddResource("urn:api", must(jsonschema.UnmarshalJSON(bytes.NewReader(document)))(w)); err != nil {
		w.Fatal(err)
	}
	stage := must(url.Parse(w.URL()))(w).Path
	for path, methods := range c.document.Get("paths").Members() {
		for method := range methods.Members() {
			c.routes.Handle(strings.ToUpper(method)+" "+stage+path, operationAt{path: path, method: method})
		}
	}
	client := w.admin()
	client.HTTP = &http.Client{Transport: c}
	return client
}

type operationAt struct {
	http.Handler
	path, method string
}

// must returns a function that ends the test on the error, or else gives the value.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (c *contract) RoundTrip(r *http.Request) (*http.Response, error) {
	found, _ := c.routes.Handler(r)
	op, documented := found.(operationAt)
	if !documented {
		return nil, fmt.Errorf("%s %s is not in the document", r.Method, r.URL.Path)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))(c.w)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if response.StatusCode != http.StatusOK {
		c.check(op, body, "responses", "default")
		return response, nil
	}
	c.check(op, body, "responses", "200")
	if r.GetBody != nil {
		c.check(op, must(io.ReadAll(must(r.GetBody())(c.w)))(c.w), "requestBody")
	}
	for name := range r.URL.Query() {
		contains(c.w, "the parameters of "+op.path, c.document.Get("paths", op.path, op.method, "parameters"), `"name":"`+name+`"`)
	}
	return response, nil
}

func (c *contract) check(op operationAt, body []byte, at ...string) {
	if c.document.Get("paths", op.path, op.method).Get(at...).Get("content", "application/json").IsZero() {
		return
	}
	pointer := []string{
		"urn:api#/paths", url.PathEscape(strings.ReplaceAll(op.path, "/", "~1")),
		op.method, strings.Join(at, "/"), "content/application~1json/schema",
	}
	schema := must(c.compiler.Compile(strings.Join(pointer, "/")))(c.w)
	if err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(body)))(c.w)); err != nil {
		c.w.Errorf("%s %s: %s does not match the document: %v", op.method, op.path, body, err)
	}
}

func TestTheOpenAPIDocumentDescribesEveryRoute(t *testing.T) {
	w := newWorld(t, "")
	document := rawjson.MustParse(string(must(admin.OpenAPI.Call(t.Context(), w.admin(), struct{}{}))(t).Body))
	equal(t, "the version", document.Get("openapi").Text(), "3.1.0")
	equal(t, "the server", document.Get("servers"), rawjson.MustParse(`[{"url":"`+w.URL()+`"}]`))
	ids := map[string]bool{}
	for _, route := range admin.Routes {
		op := document.Get("paths", route.Path, strings.ToLower(route.Method))
		ids[op.Get("operationId").Text()] = true
		equal(t, "the role of "+route.Path, op.Get("x-role").Text(), string(route.Need))
		equal(t, "the path parameters of "+route.Path, strings.Count(op.Get("parameters").String(), `"in":"path"`), strings.Count(route.Path, "{"))
	}
	equal(t, "the number of operation IDs", len(ids), len(admin.Routes))
	for name := range document.Get("components", "schemas").Members() {
		equal(t, name+" is a legal name", regexp.MustCompile(`^[\w.-]+$`).MatchString(name), true)
	}
}
