package jwks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
)

// DiscoveryURL returns the address of an issuer's OpenID configuration.
func DiscoveryURL(issuer string) string {
	return strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration"
}

// SameIssuer reports whether two URLs name one issuer. Providers differ on a final
// slash, and both forms lead to the same configuration.
func SameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// Check finds out whether a source gives its keys now. [Cache.Find] would answer from memory.
func (c *Cache) Check(ctx context.Context, source Source) (err error) {
	if source.Pinned == "" {
		_, err = c.fetch(ctx, source)
	}
	return err
}

func (c *Cache) fetch(ctx context.Context, source Source) (_ Set, err error) {
	ctx, cancel := context.WithTimeout(ctx, defaults.KeySetTimeout)
	defer cancel()
	url := source.URL
	if url == "" {
		if url, err = c.discover(ctx, source.Issuer); err != nil {
			return nil, fmt.Errorf("reading the OpenID configuration: %w", err)
		}
	}
	text, err := c.get(ctx, url)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

func (c *Cache) discover(ctx context.Context, issuer string) (url string, err error) {
	text, err := c.get(ctx, DiscoveryURL(issuer))
	if err != nil {
		return "", err
	}
	configuration, _ := rawjson.ParseString(text) // what is not JSON names no issuer
	if url = configuration.Get("jwks_uri").Text(); url == "" || !SameIssuer(configuration.Get("issuer").Text(), issuer) {
		return "", errors.New("it names another issuer, or no jwks_uri")
	}
	return url, nil
}

func (c *Cache) get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", errors.Unwrap(err) // without the URL
	}
	response, err := c.Client.Do(request)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, defaults.MaxKeySetBytes))
	return string(data), err
}
