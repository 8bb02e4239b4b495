package integration

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hopgate/hopgate/integration/harness"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/webhook"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// keyBlocks returns a key file's signing key and wrapping key, making the file if need be.
func keyBlocks(t *testing.T, path string) (signing, wrapping []byte) {
	_, err := filekeys.Open(path)
	equal(t, "opening a key file", err, nil)
	text, _ := os.ReadFile(path)
	_, wrapping = pem.Decode(text)
	return bytes.TrimSuffix(text, wrapping), wrapping
}

func TestOnlyItsOwnKeysStartADataDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, path := filepath.Join(dir, "data"), filepath.Join(dir, "data", "keys.pem")
	w := worldOn(t, startProcess(t, dir)).apply("")
	w.send(hello).ok()
	kept, _ := w.tryCLI("audit", "pubkey")
	equal(t, "the exit", w.Close(), nil)

	signing, wrapping := keyBlocks(t, path)
	otherSigning, otherWrapping := keyBlocks(t, filepath.Join(dir, "other.pem"))
	install := func(blocks ...[]byte) {
		equal(t, "writing keys", os.WriteFile(path, bytes.Join(blocks, nil), 0o600), nil)
	}
	refused := func(what, why string) {
		process, err := harness.StartEmbedded(binary, dir)
		if err == nil {
			process.Kill()
		}
		contains(t, "starting with "+what, err, why)
		equal(t, "clearing the log", os.Remove(filepath.Join(dir, "log")), nil)
	}
	equal(t, "removing the keys", os.Remove(path), nil)
	refused("no keys", "no keys.pem")
	install(otherSigning, otherWrapping)
	refused("another's keys", "belongs to another deployment")
	_, err := w.tryCLI("restore", "--data", data, "--reason", "a drill")
	contains(t, "restoring with another's keys", err, "not this deployment's")
	install(signing, otherWrapping)
	refused("another's wrapping key", "belongs to another deployment")
	install(otherSigning, wrapping)
	refused("another's signing key", "audit add-key")

	install(signing, wrapping)
	w.Deployment = startProcess(t, dir)
	w.send(hello).ok()
	_, err = w.tryCLI("audit", "verify", w.save(w.export()), "--key", w.save(kept))
	equal(t, "verifying against the kept key", err, nil)
	equal(t, "the exit", w.Close(), nil)

	install(otherSigning, wrapping)
	w.wantLines("can now sign", 1, "audit", "add-key", "--data", data)
	w.Deployment = startProcess(t, dir)
	w.send(hello).ok()
	equal(t, "the hops in a chain under both keys", len(w.trail().ofType(audit.HopResult)), 3)
}

func TestShutdownDuringAHoldLeavesItsApprovalPending(t *testing.T) {
	t.Parallel()
	dir, ops := t.TempDir(), newInbox(t)
	w := worldOn(t, startProcess(t, dir)).apply(approvalSettings(ops, ""))
	held, link := w.hold(refund), ops.link()
	equal(t, "the exit", w.Close(), nil)
	r := (<-held).refused(409, "A2A_APPROVAL_PENDING")

	w.Deployment = startProcess(t, dir)
	var codes string
	for _, event := range w.trail().of(r) {
		codes += event.ErrorCode
	}
	equal(t, "the audited outcome", codes, "A2A_APPROVAL_PENDING")
	retry := w.hold(refund)
	w.decide(link, "approve", "")
	(<-retry).ok()
	w.peer.wantCalls(1)
}

func TestShutdownCutsDispatchesThatHangAndRecordsThemAsUnknown(t *testing.T) {
	t.Parallel()
	dir, ops := t.TempDir(), newInbox(t)
	patient := "agents: [{id: researcher, endpoint: $PEER, protocol: '0.3', timeout-seconds: 600}]"
	w := worldOn(t, startProcess(t, dir)).apply(approvalSettings(ops, "") + patient)
	w.peer.plays(func(_ http.ResponseWriter, call peerCall) { <-call.Context().Done() })
	held := w.hold(refund)
	w.decide(ops.link(), "approve", "")
	task := w.send(refundLater, w.as("other")).ok().get("result", "id")
	w.decide(ops.link(), "approve", "")
	plain := w.hold(hello)
	w.eventually("the peer has all three", func() bool { return len(w.peer.calls()) == 3 })
	equal(t, "the exit", w.Close(), nil)
	(<-held).refused(502, "A2A_OUTCOME_UNKNOWN", "shut down")
	(<-plain).refused(502, "A2A_OUTCOME_UNKNOWN", "shut down")

	w.Deployment = startProcess(t, dir)
	unknown := 0
	for _, event := range w.trail().ofType(audit.HopResult) {
		if event.ErrorCode == "A2A_OUTCOME_UNKNOWN" && event.Status == http.StatusBadGateway {
			unknown++
		}
	}
	equal(t, "the outcomes recorded before the exit", unknown, 3)
	w.send(refund).refused(502, "A2A_OUTCOME_UNKNOWN")
	contains(t, "the task", w.post("/a2a/researcher/tasks:get", `{"id":`+task.String()+`}`, w.as("other")).body, `"failed"`, "A2A_OUTCOME_UNKNOWN")
	w.peer.wantCalls(3)
}

// It needs more requests in flight than the rig has room for. The slots are
// the same code on AWS.
func TestAHungWebhookTakesOnlyItsShare(t *testing.T) {
	t.Parallel()
	const tasks = 3 * defaults.WebhookHostSlots
	process, mine, ops := startProcess(t, t.TempDir()), newInbox(t), newInbox(t)
	noisy, quiet := worldOn(t, process).apply(""), worldOn(t, process).apply(approvalSettings(ops, ""))
	mended := make(chan struct{})
	var delivered sync.Map
	hung := &inbox{Server: newServer(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-mended:
			delivered.Store(r.URL.Path, true)
		case <-r.Context().Done():
		}
	}))}
	var callbacks []callback
	noisy.peer.keepsPushConfigs()
	for i := range tasks {
		own := strings.Replace(withWebhook(hello, "pushNotificationConfig", hung), "/mine", fmt.Sprint("/mine/", i), 1)
		noisy.peer.answers(strings.Replace(working, `"t"`, fmt.Sprintf(`"t%d"`, i), 1))
		noisy.send(own).ok()
		callbacks = append(callbacks, noisy.callback(noisy.peer.last()))
	}
	var notifying sync.WaitGroup
	for i, c := range callbacks {
		notifying.Go(func() {
			c.post(c.path, completedTask(fmt.Sprint("t", i), "Done"), header("Authorization", "Bearer "+c.token)).ok()
		})
	}
	noisy.eventually("the tries beyond its share are put off", func() bool {
		return strings.Count(noisy.cli("push", "backlog"), webhook.ErrBusy.Error()) >= defaults.WebhookHostSlots
	})

	quiet.peer.keepsPushConfigs()
	quiet.send(withWebhook(hello, "pushNotificationConfig", mine)).ok()
	quiet.callback(quiet.peer.last()).notify("Paid").ok()
	contains(t, "the other workspace's notification", mine.next().body, "Paid")
	quiet.send(refundLater).ok()
	contains(t, "its approval notice", ops.link(), "/approve/")

	close(mended)
	notifying.Wait()
	for i := range tasks {
		noisy.eventually("every notification is delivered", func() bool { _, ok := delivered.Load(fmt.Sprint("/mine/", i)); return ok })
	}
}

func TestALargeFileIsCheckedWholeAndSaysHowFarItGot(t *testing.T) {
	t.Parallel()
	w := worldOn(t, startProcess(t, t.TempDir()))
	file := w.manyWorkspaces(100)
	exists := func() int {
		page, err := admin.ListWorkspaces.Call(t.Context(), w.admin(), admin.Paging{Limit: 100})
		equal(t, "listing workspaces", err, nil)
		return len(page.Items)
	}
	wrong := file + "- id: last\n  agents:\n  - {id: a, endpoint: '" + w.peer.URL + "', auth: {scheme: HTTP, credential-env: NOT_SET}}\n"
	_, err := w.tryCLI("apply", w.save(wrong))
	contains(t, "a mistake in the last workspace", err, "line 304: workspaces[100].agents[0].auth.credential-env", "NOT_SET")
	_, err = admin.Apply.Call(t.Context(), w.admin(), admin.Application{File: wrong})
	contains(t, "the same in one request", err, "line 304: ")
	equal(t, "the workspaces after a mistake", exists(), 0)

	gateway, _ := url.Parse(w.URL())
	var applies atomic.Int64
	failing := newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/apply") && applies.Add(1) == 2 {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(gateway).ServeHTTP(rw, r)
	}))
	w.env["HOPGATE_URL"] = failing.URL
	output, err := w.tryCLI("apply", w.save(file))
	contains(t, "a failure midway", err, "40 of 100 changed workspaces were applied", w.workspace+"-0040 to "+w.workspace+"-0079", "the other 20")
	equal(t, "the workspaces reported and made", fmt.Sprint(strings.Count(output, "version 1"), exists()), "40 40")
	w.wantLines("version 1", 100, "apply", w.save(file))
	equal(t, "the workspaces in the end", exists(), 100)

	applies.Store(2)
	w.wantLines("version 2", 2, "apply", w.save(strings.Replace(strings.TrimSuffix(file, "30}]\n")+"31}]\n", "30}]", "31}]", 1)))
	equal(t, "the requests that change the first and the last together", applies.Load()-2, 1)
}
