package embedded_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/embedded"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const hello = `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"parts":[]}}}`

type fixture struct {
	*testing.T
	address string
}

// start serves the workspaces one and two, whose keys are their names.
func start(t *testing.T, settings string) *fixture {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	f := &fixture{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"result":{}}`)
	}))
	t.Cleanup(server.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f.address = listener.Addr().String()
	g, err := embedded.Open(t.Context(), embedded.Options{
		Dir: t.TempDir(), PublicURL: "http://" + f.address, Egress: egress.Rules{AllowHTTP: true, AllowLoopback: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	file := "workspaces:"
	for _, name := range []string{"one", "two"} {
		file += fmt.Sprintf("\n- {id: %s, keys: [{id: k, sha256: %s}], agents: [{id: a, endpoint: %q, protocol: '0.3'}], %s}",
			name, registry.HashOf(name), server.URL, settings)
	}
	if _, err := admin.Apply.Run(t.Context(), g.Admin, admin.Root, admin.Application{File: file}); err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- g.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := errors.Join(<-served, g.Close()); err != nil {
			t.Error(err)
		}
	})
	return f
}

// dial sends the start of a request, and no more of its body than is given.
func (f *fixture) dial(key, body string, length int) net.Conn {
	conn, err := net.Dial("tcp", f.address)
	if err != nil {
		f.Fatal(err)
	}
	fmt.Fprintf(conn, "POST /a2a/a HTTP/1.1\r\nHost: g\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", key, length, body)
	return conn
}

func (f *fixture) call(key, body string) string {
	conn := f.dial(key, body, len(body))
	defer conn.Close()
	return read(conn)
}

func read(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " after ", response.Header.Get("Retry-After"), " ", string(text[max(0, len(text)-600):]))
}

func TestAWorkspaceThatFloodsIsShedAndStarvesNobody(t *testing.T) {
	f := start(t, "limits: {max-open-calls: 1, max-plain-calls: 1}")
	const share = 2 + defaults.SpareRequests
	answers := make(chan string, share+1)
	for range share + 1 {
		conn := f.dial("one", "{", defaults.MaxRequestBytes) // a caller too slow to finish
		defer conn.Close()
		go func() { answers <- read(conn) }()
	}
	if got := <-answers; !strings.HasPrefix(got, "429 after 1 ") || !strings.Contains(got, "A2A_TOO_MANY_CALLS") {
		t.Errorf("the one too many got %s", got)
	}
	if got := f.call("two", hello); !strings.Contains(got, `"result"`) {
		t.Errorf("the other workspace got %s", got)
	}
}
