//go:build aws

// Package moto gives tests a stand-in for the AWS APIs: the moto server, which
// `make test-aws` installs into .tools.
package moto

import (
	"bufio"
	"context"
	_ "embed" // for the launcher
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// The place where moto keeps everything.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// EndpointVariable names a moto server to use instead of starting one.
const EndpointVariable = "HOPGATE_MOTO_URL"

//go:embed launch.py
var launcher string

// A Server is a running moto. It lasts as long as the process.
type Server struct {
	URL string

	proxy     *httputil.ReverseProxy
	dynamoDB  sync.Mutex
	functions sync.Map // by ARN
}

// Shared returns the process's one server, starting it if need be.
var Shared = sync.OnceValues(func() (*Server, error) {
	s, mux := new(Server), http.NewServeMux()
	mux.HandleFunc("POST /2015-03-31/functions/{arn}/invocations", s.serveInvoke)
	mux.Handle("/", s)
	front := httptest.NewUnstartedServer(mux)
	endpoint := os.Getenv(EndpointVariable)
	if endpoint == "" {
		var err error
		if endpoint, err = launch(front.Listener.Addr().(*net.TCPAddr).Port); err != nil {
			return nil, fmt.Errorf("starting moto (run `make aws-tools`, or set %s): %w", EndpointVariable, err)
		}
	}
	target, err := url.Parse(endpoint)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", EndpointVariable, err)
	}
	s.proxy = httputil.NewSingleHostReverseProxy(target)
	s.proxy.ErrorLog = log.New(io.Discard, "", 0) // its caller sees each failure
	front.Start()
	s.URL = front.URL
	return s, nil
})

// For returns the shared server, or fails the test.
func For(t testing.TB) *Server {
	t.Helper()
	s, err := Shared()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Root returns the root of the checkout.
var Root = sync.OnceValue(func() string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		panic(fmt.Errorf("moto runs only from a checkout: %w", err))
	}
	return strings.TrimSpace(string(dir))
})

// launched keeps the launcher's standard input open.
var launched *exec.Cmd

// launch starts moto, whose state machines call back on the given port.
func launch(port int) (endpoint string, err error) {
	launched = exec.Command(filepath.Join(Root(), ".tools/aws/bin/python"), "-c", launcher)
	launched.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "TZ=UTC", fmt.Sprint("MOTO_PORT=", port))
	if _, err := launched.StdinPipe(); err != nil {
		return "", err
	}
	stdout, err := launched.StdoutPipe()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	launched.Stderr = &stderr
	if err := launched.Start(); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%w: %s", launched.Wait(), &stderr)
	}
	return strings.TrimSpace(line), nil
}

// ServeHTTP passes a call to moto, whose DynamoDB is safe for only one at a time.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.Header.Get("X-Amz-Target"), "DynamoDB") {
		s.proxy.ServeHTTP(w, r)
		return
	}
	s.dynamoDB.Lock()
	defer s.dynamoDB.Unlock()
	// A call keeps its turn until moto is done with it, even if its caller leaves.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	s.proxy.ServeHTTP(w, r.WithContext(ctx))
}

// Config returns an SDK configuration that reaches only this server.
func (s *Server) Config() aws.Config {
	return aws.Config{
		Region:       Region,
		BaseEndpoint: &s.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
}
