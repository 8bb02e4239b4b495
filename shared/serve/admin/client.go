package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// A Client reaches a gateway's admin API.
type Client struct {
	URL   string // the gateway's, with its stage if it has one
	Token string
	HTTP  *http.Client // nil for the default
}

// Call runs the operation through a gateway's admin API. The gateway's refusal
// is a [*Failure].
func (op Operation[In, Out]) Call(ctx context.Context, c Client, in In) (out Out, err error) {
	request, err := op.request(ctx, c, in)
	if err != nil {
		return out, err
	}
	client := *cmp.Or(c.HTTP, http.DefaultClient)
	// Following one would turn a change into a GET, which succeeds and changes nothing.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return out, err
	}
	stranger := fmt.Errorf("%s answered %s, and not as a gateway would; check the URL", c.URL, response.Status)
	if to, err := response.Location(); err == nil {
		return out, fmt.Errorf("%s redirects to %s://%s; give the gateway's own URL", c.URL, to.Scheme, to.Host)
	} else if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return out, stranger
	} else if response.StatusCode != http.StatusOK {
		var failure failureBody
		if json.Unmarshal(body, &failure) != nil || failure.Error.Code == "" {
			return out, stranger
		}
		return out, &failure.Error
	}
	if document, ok := any(&out).(*Document); ok {
		if string(body) == "\n" { // what a function on Lambda sends in place of an empty body
			body = nil
		}
		header := response.Header
		*document = Document{
			Type: header.Get("Content-Type"), Body: body, Next: header.Get(nextHeader), Unsealed: header.Get(unsealedHeader) != "",
			Cursor: header.Get(cursorHeader), ArchivedFrom: header.Get(archivedHeader),
		}
		return out, nil
	}
	err = json.Unmarshal(body, &out)
	return out, err
}

// request is the inverse of bind.
func (route Route) request(ctx context.Context, c Client, in any) (*http.Request, error) {
	data, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	fields, err := rawjson.AdoptOwn(data)
	if err != nil {
		return nil, err
	}
	target := route.Path
	for _, name := range placeholder.FindAllStringSubmatch(route.Path, -1) {
		value := fields.Get(name[1]).Text()
		if path.Clean("/"+url.PathEscape(value)) == "/" { // agents/../suspend is the workspace's own route
			return nil, fmt.Errorf("%q is not a valid %s", value, name[1])
		}
		fields, target = fields.With(rawjson.Value{}, name[1]), strings.Replace(target, name[0], url.PathEscape(value), 1)
	}
	target = strings.TrimRight(c.URL, "/") + target
	if route.Method == http.MethodGet {
		query := url.Values{}
		for name, value := range fields.Members() {
			if query.Set(name, value.String()); value.IsString() {
				query.Set(name, value.Text())
			}
		}
		target, fields = strings.TrimSuffix(target+"?"+query.Encode(), "?"), rawjson.Value{}
	}
	request, err := http.NewRequestWithContext(ctx, route.Method, target, strings.NewReader(fields.String()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}
