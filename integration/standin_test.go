//go:build interop

package integration

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// What the manual's examples take for granted: a workspace, hosts, IDs and files.

// prepare returns the shell's environment.
func (r *reader) prepare(page string) []string {
	official := newServer(r, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(echoAgent{})))
	r.toolServer = mcp.NewServer(&mcp.Implementation{Name: "tools"}, nil)
	tools := newServer(r, mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return r.toolServer }, &mcp.StreamableHTTPOptions{Stateless: true}))
	r.hosts = strings.NewReplacer(
		"https://gateway.example.com", r.URL(), "https://gateway.example", r.URL(), "https://API.execute-api.REGION.amazonaws.com/v1", r.URL(),
		"https://researcher.example.com", official.URL, "https://travel.example.com", r.peer.URL, "https://shop.example", newInbox(r).URL,
		"https://tools.example.com", tools.URL,
		"s3://BUCKET", "s3://unused", // only commands that are not run name it
	)
	env := []string{"HOPGATE_URL=" + r.URL(), "HOPGATE_TOKEN=" + r.Token()}
	if r.workspace = "acme"; page == "README.md" || page == "deploy.md" { // these begin with nothing
		return env
	}
	researcher := official.URL
	if page == "push.md" || page == "cards.md" { // the official agent has neither tasks nor a card
		researcher = r.peer.URL
	}
	r.peer.serves("/.well-known/agent-card.json", fmt.Sprintf(
		`{"name":"Travel","url":%q,"protocolVersion":"0.3","securitySchemes":{"s":{"type":"http","scheme":"bearer"}},"security":[{"s":[]}]}`,
		r.peer.URL))
	r.peer.plays(keepsTask("task-1"))
	r.apply(approvalSettings(newInbox(r), "") + fmt.Sprintf("agents: [{id: researcher, endpoint: %q, protocol: '0.3'}]", researcher))
	r.send(enveloped(hello, `{"root_task_id":"q3-report"}`)).ok()
	return append(env, "HOPGATE_WORKSPACE=acme", "HOPGATE_KEY="+r.secrets["planner"], "KEY="+r.secrets["planner"],
		"TRAVEL_TOKEN="+credential, "TOOLS_TOKEN="+credential, "OIDC_CLIENT_SECRET="+oidctest.ClientSecret)
}

// keepsTask plays an agent that has one task, and accepts any push configuration for it.
func keepsTask(id string) script {
	return func(w http.ResponseWriter, call peerCall) {
		if call.body.Get("method").Text() == "message/send" {
			call.answer(w, completedTask(id, "Done"))
		} else {
			call.answer(w, call.body.Get("params").String())
		}
	}
}

// localize points an example at this test's servers, and lets it reach no other.
func (r *reader) localize(text string) string {
	text = regexp.MustCompile(`(?m)^export HOPGATE_TOKEN=.*`).ReplaceAllString(text, "export HOPGATE_TOKEN="+r.Token())
	for _, url := range regexp.MustCompile(`\w+://[^\s"']+`).FindAllString(text, -1) {
		if r.hosts.Replace(url) == url {
			r.Fatalf("%s has no stand-in among the hosts", url)
		}
	}
	return r.hosts.Replace(text)
}

// fillIn replaces a command's placeholders, and writes the files that it expects to find.
func (r *reader) fillIn(args []string) []string {
	typed := strings.Join(args, " ")
	for i, arg := range args {
		switch {
		case arg == "KEY_ID":
			args[i] = "planner"
		case arg == "ID" && args[1] == "approvals":
			args[i] = r.heldCall()
		case arg == "ID" && args[1] == "push":
			args[i] = r.deadLetter()
		case arg == "list" && args[1] == "tools":
			r.changeTool()
		case arg == "DIGEST":
			args[i] = toolDigest.FindString(r.cli("tools", "show", "tools", "refund"))
		case regexp.MustCompile(`^01\w{24}$`).MatchString(arg):
			args[i] = r.send(hello).ok().hopID()
		case strings.HasPrefix(arg, "sso:"):
			args[i] = r.signedInPerson()
		}
		if _, err := os.Stat(filepath.Join(r.dir, arg)); err != nil {
			if content := r.expectedFile(arg); content != "" {
				equal(r, "writing "+arg, os.WriteFile(filepath.Join(r.dir, arg), []byte(content), 0o600), nil)
			}
		}
	}
	if strings.HasPrefix(typed, "hopgate dev") {
		return append(args, "--listen", "127.0.0.1:0")
	}
	return args
}

// expectedFile returns "" for any other name.
func (r *reader) expectedFile(name string) string {
	switch name {
	case "hopgate.yaml", "draft.yaml":
		return r.fromPage("policy.md",
			"workspaces:") + "    keys: [{id: planner, agent: planner, sha256: " + string(registry.HashOf(r.secrets["planner"])) + "}]\n"
	case "policy-tests.yaml":
		return r.fromPage("gitops.md", "workspace:")
	case "sso.yaml":
		provider := oidctest.Start(r)
		provider.SignsIn(oidctest.Claims{"sub": "someone", "groups": []string{"finance"}})
		_, rest, _ := strings.Cut(r.fromPage("admin.md", "issuer:"), "client-secret-env")
		return fmt.Sprintf("issuer: %s\nclient-id: %s\nclient-secret-env%s", provider.URL, oidctest.ClientID, rest)
	case "later.jsonl", "acme-audit-part-*.jsonl":
		return r.cli("audit", "export")
	case "key.pem", "keys.pem":
		return must(r.tryCLI("audit", "pubkey"))(r)
	}
	return ""
}

// fromPage returns the first block of a page that begins as given.
func (r *reader) fromPage(page, beginning string) string {
	blocks := blocksIn(r.T, "../docs/guides/"+page)
	i := slices.IndexFunc(blocks, func(b block) bool { return strings.HasPrefix(b.text, beginning) })
	if i < 0 {
		r.Fatalf("%s has no block that begins with %s", page, beginning)
	}
	return blocks[i].text
}

func (r *reader) heldCall() string {
	hop := r.send(strings.Replace(refundLater, "Refund", rand.Text(), 1)).ok() // a repeat would join the earlier approval
	return r.trail().of(hop)[audit.ApprovalRequested].ApprovalID
}

func (r *reader) deadLetter() string {
	webhook := newInbox(r)
	webhook.gone.Store(true)
	r.peer.keepsPushConfigs()
	r.send(withWebhook(hello, "pushNotificationConfig", webhook)).ok()
	r.callback(r.peer.last()).notify("Done").ok()
	return r.trail().ofType(audit.PushDeadLettered)[0].NotificationID
}

// changeTool has a caller list a tool before and after its server changes it.
func (r *reader) changeTool() {
	for _, description := range []string{"Refunds an order.", "Refunds any order."} {
		r.toolServer.AddTool(&mcp.Tool{Name: "refund", Description: description, InputSchema: map[string]any{"type": "object"}}, nil)
		r.tools()
	}
}

func (r *reader) signedInPerson() string {
	equal(r, "signing in", r.stranger().view(r.URL()+"/console/sso").status, http.StatusOK)
	return regexp.MustCompile(`sso:\w+`).FindString(must(r.tryCLI("operators", "list"))(r))
}
