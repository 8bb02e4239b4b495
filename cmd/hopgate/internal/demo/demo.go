// Package demo shows the gateway at work between real agents, a real tool server and
// real clients, all built on the official Go SDKs and all on loopback.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/deploy/embedded"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

//go:embed demo.yaml
var configuration string

const workspace = "acme"

// A stage is a running gateway, its agents and the audience.
type stage struct {
	out    io.Writer
	admin  admin.Client
	keys   map[string]string // by agent
	agents *agents
}

// Run plays every scene, and fails if one does not go as it says. With keep it
// then leaves the gateway up until ctx ends.
func Run(ctx context.Context, out io.Writer, keep bool) (err error) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the scenes tell the story
	dir, err := os.MkdirTemp("", "hopgate-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	s := &stage{out: out, admin: admin.Client{URL: "http://" + listener.Addr().String(), Token: rand.Text()}}
	s.keys = map[string]string{"planner": registry.NewSecret(), "writer": registry.NewSecret(), "editor": registry.NewSecret()}
	g, err := embedded.Open(ctx, embedded.Options{
		Dir: dir, Token: s.admin.Token, PublicURL: s.admin.URL, Egress: egress.Rules{AllowHTTP: true, AllowLoopback: true},
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- g.Serve(ctx, listener) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served, g.Close())
	}()
	s.agents = s.startAgents()
	defer s.agents.Close()

	if err := s.play(ctx); err != nil || !keep {
		return err
	}
	s.invite()
	<-ctx.Done()
	return nil
}

func (s *stage) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	variables := map[string]string{"AGENTS": s.agents.URL}
	for agent, key := range s.keys {
		variables[strings.ToUpper(agent)+"_HASH"] = string(registry.HashOf(key))
	}
	file := os.Expand(configuration, func(name string) string { return variables[name] })
	if _, err := admin.Apply.Call(ctx, s.admin, admin.Application{File: file}); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "Hopgate is at %s, between a planner and the agents and tools it calls.\n", s.admin.URL)
	for i, scene := range scenes {
		fmt.Fprintf(s.out, "\n%d. %s\n", i+1, scene.title)
		if err := scene.play(s, ctx); err != nil {
			return fmt.Errorf("%s: %w", scene.title, err)
		}
	}
	return nil
}

func (s *stage) say(who, format string, args ...any) {
	fmt.Fprintf(s.out, "   %-11s %s\n", who, fmt.Sprintf(format, args...))
}

func (s *stage) invite() {
	fmt.Fprintf(s.out, `
Everything stays up until you press Ctrl-C. In another terminal:

  export HOPGATE_URL=%s HOPGATE_TOKEN=%s
  export HOPGATE_KEY=%s
  curl $HOPGATE_URL/a2a/researcher/message:send -H "Authorization: Bearer $HOPGATE_KEY" \
    -d '{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"role":"user","parts":[{"kind":"text","text":"Hello"}]}}}'
  hopgate tools show orders look_up_order
  hopgate audit export -w %s

The console is at %[1]s/console; sign in with that HOPGATE_TOKEN.
`, s.admin.URL, s.admin.Token, s.keys["planner"], workspace)
}
