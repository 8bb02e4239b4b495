package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

const policyRules = 50

// A testbed is a stub agent and the ways to reach it. Each gateway and proxy
// has a process of its own.
type testbed struct {
	dir, binary         string
	agent, bare, synced string // URLs
	gateway             *gateway
	issuer              issuer
	pushConfigs         chan rawjson.Value // as the agent is given them

	cleanups []func()
}

func newTestbed() (*testbed, error) {
	bed := &testbed{pushConfigs: make(chan rawjson.Value, 1)}
	if err := bed.start(); err != nil {
		bed.Close()
		return nil, err
	}
	return bed, nil
}

func (bed *testbed) start() (err error) {
	// The proxies get the settings that hopgate dev would give itself.
	for name, value := range map[string]string{"GOGC": "200", "GOMAXPROCS": strconv.Itoa(runtime.GOMAXPROCS(0) + 1)} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), value)); err != nil {
			return err
		}
	}
	if bed.dir, err = os.MkdirTemp("", "hopgate-bench-"); err != nil {
		return err
	}
	bed.cleanups = append(bed.cleanups, func() { os.RemoveAll(bed.dir) })
	listener, err := net.Listen("tcp", *agentAddr)
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(listener, stubAgent(bed.pushConfigs)) }()
	bed.agent, bed.cleanups = "http://"+listener.Addr().String(), append(bed.cleanups, func() { listener.Close() })

	if bed.bare, err = bed.startProxy(); err != nil {
		return err
	}
	if bed.synced, err = bed.startProxy("-synced", filepath.Join(bed.dir, "synced")); err != nil {
		return err
	}
	if bed.binary, err = harness.Build(bed.dir); err != nil {
		return err
	}
	if bed.issuer, err = newIssuer(); err != nil {
		return err
	}
	bed.gateway, err = bed.startGateway(policyRules, 100)
	return err
}

func (bed *testbed) Close() {
	for _, cleanup := range slices.Backward(bed.cleanups) {
		cleanup()
	}
}

func (bed *testbed) startProxy(args ...string) (url string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(self, append(args, "-proxy", bed.agent)...)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	bed.cleanups = append(bed.cleanups, func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	url, err = bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(url), err
}

// A gateway is a running Hopgate with one workspace.
type gateway struct {
	*harness.Embedded
	key string
}

func (bed *testbed) startGateway(rules, agents int) (*gateway, error) {
	dir, err := os.MkdirTemp(bed.dir, "gateway-")
	if err != nil {
		return nil, err
	}
	process, err := harness.StartEmbedded(bed.binary, dir)
	if err != nil {
		return nil, err
	}
	bed.cleanups = append(bed.cleanups, process.Kill)

	g := &gateway{process, registry.NewSecret()}
	var file strings.Builder
	fmt.Fprintf(&file, `workspaces:
  - id: bench
    issuers:
      - {id: services, url: "https://services.example", audience: hopgate, jwks: %[3]q}
      - {id: people, url: "https://people.example", audience: hopgate, jwks: %[3]q, users: true, claims: [groups]}
    keys:
      - {id: caller, agent: caller, sha256: %[1]s}
      - {id: services, agent: caller, issuer: services, subject: "svc-*"}
    pii: {action: REDACT}
    limits: {max-message-length: 0}
    agents:
      - {id: agent, endpoint: %[2]s, protocol: "0.3"}
      - {id: v1, endpoint: %[2]s/v1, protocol: "1.0", binding: JSONRPC}
      - {id: message, endpoint: %[2]s/message, protocol: "0.3"}
      - {id: tools, endpoint: %[2]s/tools, protocol: mcp}
      - {id: large, endpoint: %[2]s/large, protocol: "0.3"}
      - {id: pushing, endpoint: %[2]s/pushing, protocol: "0.3"}
      - {id: stream-1, endpoint: %[2]s/stream/1, protocol: "0.3"}
      - {id: stream-1000, endpoint: %[2]s/stream/1000, protocol: "0.3"}
`, registry.HashOf(g.key), bed.agent, bed.issuer.keySet())
	for i := range agents {
		fmt.Fprintf(&file, "      - {id: idle-%d, endpoint: %s}\n", i, bed.agent)
	}
	file.WriteString("    policies:\n")
	for i := range rules { // none matches, so all are tried
		fmt.Fprintf(&file, "      - {id: rule-%d, source: 'call*', target: '*', skill: '*delete_%d*', action: DENY}\n", i, i)
	}
	_, err = admin.Apply.Call(context.Background(), admin.Client{URL: g.URL(), Token: g.Token()}, admin.Application{File: file.String()})
	return g, err
}

// to returns a trial of calls to one of the gateway's agents.
func (g *gateway) to(name, agent string, body func(int) string) trial {
	return trial{name: name, url: g.URL() + "/a2a/" + agent, key: g.key, body: body}
}

// list returns a trial of one of the admin API's lists.
func (g *gateway) list(name, path string) trial {
	return trial{name: name, url: g.URL() + "/admin/v1/workspaces/bench/" + path, key: g.Token(), want: `"items"`}
}

// memory returns the gateway's resident size now and at its peak, in MiB. Only
// Linux says.
func (g *gateway) memory() (now, peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.PID()))
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &now)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &peak)
	}
	return now >> 10, peak >> 10, err
}
