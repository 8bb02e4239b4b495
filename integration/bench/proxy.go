package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"

	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
)

// serveProxy is a baseline: the standard library's reverse proxy, and with a
// directory, the two synced writes that any durable audit must add to it. It
// prints its URL, and ends with its standard input.
func serveProxy(agent, dir string) error {
	target, err := url.Parse(agent)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	var handler http.Handler = proxy
	if dir != "" {
		if handler, err = withSyncedWrites(proxy, dir); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex() // or a stream's first event can close the request under the proxy
			handler.ServeHTTP(w, r)
		}))
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func withSyncedWrites(proxy *httputil.ReverseProxy, dir string) (http.Handler, error) {
	s, err := pebblestore.Open(dir)
	if err != nil {
		return nil, err
	}
	record := make([]byte, 400)
	write := func(r *http.Request) error {
		return s.Do(r.Context(), &store.Put{Key: store.Key{Partition: "audit", Sort: rand.Text()}, Value: record})
	}
	proxy.ModifyResponse = func(response *http.Response) error { return write(response.Request) }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := write(r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}), nil
}
