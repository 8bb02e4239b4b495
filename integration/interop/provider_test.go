//go:build interop

package interop

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A provider is a running oidc-provider. Of its people, ana is in the group finance and ben is not.
type provider struct {
	*testing.T
	url string
}

// resource is what a client names to get a token for the gateway.
const resource = "urn:hopgate"

func startProvider(t *testing.T, audience string) provider {
	program := node("provider.js")
	program.Env = append(program.Env, "GATEWAY="+gateway.URL, "AUDIENCE="+audience)
	url, stop, err := start(program)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return provider{t, url}
}

// machine returns the function that gives a client its own token.
func (p provider) machine(id string) func(context.Context) (string, error) {
	grant := clientcredentials.Config{
		ClientID: id, ClientSecret: "secret-of-" + id, TokenURL: p.url + "/token", EndpointParams: url.Values{"resource": {resource}},
	}
	tokens := grant.TokenSource(p.Context())
	return func(context.Context) (string, error) {
		token, err := tokens.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}

// person signs someone in to the client portal, and returns their access and ID tokens.
func (p provider) person(name string) (access, id string) {
	portal := oauth2.Config{
		ClientID: "portal", ClientSecret: "secret-of-portal", RedirectURL: p.url + "/portal", Scopes: []string{"openid", "work"},
		Endpoint: oauth2.Endpoint{AuthURL: p.url + "/auth", TokenURL: p.url + "/token"},
	}
	verifier, forGateway := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", resource)
	landed := p.signIn(name, portal.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), forGateway))
	token, err := portal.Exchange(p.Context(), landed.url.Query().Get("code"), oauth2.VerifierOption(verifier), forGateway)
	if err != nil {
		p.Fatalf("%v, after %s", err, landed.body)
	}
	id, _ = token.Extra("id_token").(string)
	return token.AccessToken, id
}

// A page is where a request ended up, after any redirects.
type page struct {
	url    *url.URL
	status int
	body   string
}

var providersForm = regexp.MustCompile(`(?s)action="([^"]*)".*?name="prompt" value="(\w+)"`)

// signIn opens an address in a new browser, and fills in the provider's forms until it is sent back.
func (p provider) signIn(name, address string) page {
	jar, _ := cookiejar.New(nil) // it never fails
	browser := &http.Client{Jar: jar}
	at := fetch(p.T, browser, http.MethodGet, address, nil, "")
	for range 2 { // login and consent
		form := providersForm.FindStringSubmatch(at.body)
		if form == nil {
			p.Fatalf("%s has no form: %s", at.url, at.body)
		}
		at = fetch(p.T, browser, http.MethodPost, html.UnescapeString(form[1]), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
			url.Values{"prompt": {form[2]}, "login": {name}, "password": {"any"}}.Encode())
	}
	return at
}

func fetch(t *testing.T, client *http.Client, method, address string, header http.Header, body string) page {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return page{response.Request.URL, response.StatusCode, string(text)}
}
