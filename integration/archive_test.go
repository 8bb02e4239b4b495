package integration

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/port/keys"
	"github.com/hopgate/hopgate/shared/port/keys/filekeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/pebblestore"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

// An archiving world has a deployment of its own, whose sealer has not archived yet.
type archiving struct {
	*world
	archive func() (dir string) // has the sealer archive, and returns a copy of the files
	age     func()              // prunes all that is sealed, as a month would
}

// startArchiving starts a deployment of the target's kind.
var startArchiving = func(t *testing.T) archiving {
	needsOwnDeployment(t)
	dir, files := t.TempDir(), t.TempDir()
	w := worldOn(t, startProcess(t, dir))
	return archiving{w, func() string {
		equal(t, "the exit", w.Close(), nil)
		w.Deployment = startProcess(t, dir, "--audit-archive", files)
		w.eventually("the chain is archived", func() bool { return strings.Contains(w.cli("audit", "status"), "in the archive") })
		return files
	}, func() {
		equal(t, "the exit", w.Close(), nil)
		s := must(pebblestore.Open(filepath.Join(dir, "data", "store")))(t)
		w.prune(s, must(filekeys.Open(filepath.Join(dir, "data", "keys.pem")))(t))
		equal(t, "closing the store", s.Close(), nil)
		w.Deployment = startProcess(t, dir, "--audit-archive", files)
	}}
}

func (w *world) prune(s store.Store, signer keys.Signer) {
	sealer := signedlog.NewSealer(s, signer, search.NewIndexer(s), signedlog.Hooks{})
	must(sealer.Prune(w.Context(), w.workspace, time.Now().Add(time.Hour)))(w)
}

func TestWhatHasLeftTheStoreIsReadFromTheArchive(t *testing.T) {
	t.Parallel()
	w := startArchiving(t)
	hop := w.apply("").send(hello).ok().hopID()
	w.archive()
	old, receipt := w.export(), w.cli("audit", "receipt", hop)
	w.age()

	recent := w.export()
	equal(t, "the hop is in a plain export", strings.Contains(recent, hop), false)
	equal(t, "where the archive starts", must(admin.Export.Call(t.Context(), w.admin(), admin.Paged{Workspace: w.workspace}))(t).ArchivedFrom, "1")
	equal(t, "an export from the start", w.cli("audit", "export", "--from", "1"), old+recent)
	must(w.verify(old+recent, "--from", "1"))(t)
	equal(t, "the receipt", w.cli("audit", "receipt", hop), receipt)
	_, err := w.tryCLI("hops", "show", hop, "-w", w.workspace)
	contains(t, "showing the hop", err, "audit receipt")
}

func TestTheArchiveIsTheExportAndVerifiesOffline(t *testing.T) {
	t.Parallel()
	w := startArchiving(t)
	w.apply("").send(hello).ok()
	dir := w.archive()
	export, pem := w.export(), w.save(must(w.tryCLI("audit", "pubkey"))(t))
	status := must(admin.ShowChain.Call(t.Context(), w.admin(), admin.InWorkspace{Workspace: w.workspace}))(t)
	equal(t, "the archived range", fmt.Sprint(status.ArchivedFrom, status.ArchivedThrough), fmt.Sprint(1, status.LastSeq))

	folder := filepath.Join(dir, "workspace="+w.workspace)
	files := must(filepath.Glob(filepath.Join(folder, "day="+archive.Day(status.SealedAt), "*.jsonl.gz")))(t)
	if len(files) != 1 {
		t.Fatalf("the day's files are %q; want one", files)
	}
	compressed := must(os.ReadFile(files[0]))(t)
	equal(t, "the file's text", string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(compressed)))(t)))(t)), export)
	for _, path := range []string{dir, folder, files[0]} {
		contains(t, "verifying "+path, must(w.tryCLI("audit", "verify", path, "--key", pem))(t), "OK: the chain of "+w.workspace)
	}
	must(w.tryCLI("audit", "verify", folder, "--key", pem, "--checkpoint", w.save(w.cli("audit", "checkpoint"))))(t)

	var edited bytes.Buffer
	text := gzip.NewWriter(&edited)
	fmt.Fprint(text, strings.Replace(export, "summarize", "sumarize", 1))
	equal(t, "editing the file", errors.Join(text.Close(), os.WriteFile(files[0], edited.Bytes(), 0o600)), nil)
	_, err := w.tryCLI("audit", "verify", dir, "--key", pem)
	contains(t, "verifying an edited file", err, "exit status 1", filepath.Base(files[0]), "the event was edited")
}

func TestAnExportResumesFromItsCursor(t *testing.T) {
	w := newWorld(t, "")
	cursor := filepath.Join(t.TempDir(), "cursor")
	first := w.cli("audit", "export", "--cursor", cursor)
	equal(t, "an export with nothing new", w.cli("audit", "export", "--cursor", cursor, "--from", "1"), "")
	seq, _, _ := strings.Cut(string(must(os.ReadFile(cursor))(t)), "-")

	w.send(hello).ok()
	whole, rest := w.export(), w.cli("audit", "export", "--cursor", cursor)
	equal(t, "the exports, joined", first+rest, whole)
	equal(t, "an export from a seq", w.cli("audit", "export", "--from", seq), rest)
	equal(t, "an export from an empty cursor file", w.cli("audit", "export", "--cursor", w.save("")), whole)
	equal(t, "an export from a cursor that an editor saved", w.cli("audit", "export", "--cursor", w.save("\ufeff"+seq+"\r\n")), rest)
	_, err := w.verify(rest)
	contains(t, "verifying a later part as the whole", err, "belong before this line")
	must(w.verify(rest, "--from", seq))(t)

	neighbour := worldOn(t, deployment).apply("")
	neighbour.export()
	for why, args := range map[string][]string{
		"not of this chain": {"-w", neighbour.workspace, "--cursor", cursor},
		"a cursor is a seq": {"-w", w.workspace, "--cursor", w.save("nonsense")},
		"must name a file":  {"-w", w.workspace, "--cursor", "-"},
		"no such file":      {"-w", w.workspace, "--cursor", filepath.Join(cursor+"s", "cursor")},
		"the chain ends at": {"-w", w.workspace, "--from", "1000000"},
		"--from: a cursor":  {"-w", w.workspace, "--from", "yesterday"},
		"A2A_":              {"-w", "no-such-workspace", "--follow"},
	} {
		output, err := w.tryCLI(append([]string{"audit", "export"}, args...)...)
		contains(t, fmt.Sprint(args), err, why)
		equal(t, "what it wrote", output, "")
	}
}

func TestAnExportFollowsThroughAnOutage(t *testing.T) {
	w := newWorld(t, "")
	var down atomic.Bool
	gateway := must(url.Parse(w.URL()))(t)
	front := newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if down.Swap(false) {
			http.Error(rw, "down", http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(gateway).ServeHTTP(rw, r)
	}))

	path, cursor := w.save(""), filepath.Join(t.TempDir(), "cursor")
	out := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))(t)
	defer out.Close()
	var warnings strings.Builder
	follower := exec.CommandContext(t.Context(), binary, "audit", "export", "-w", w.workspace, "--follow", "--cursor", cursor)
	follower.Env, follower.Stdout, follower.Stderr = append(os.Environ(), "HOPGATE_URL="+front.URL, "HOPGATE_TOKEN="+w.Token()), out, &warnings
	equal(t, "starting", follower.Start(), nil)
	caughtUp := func() {
		whole := w.export()
		w.eventually("the follower has the whole chain", func() bool { return string(must(os.ReadFile(path))(t)) == whole })
	}
	caughtUp()
	down.Store(true)
	w.send(hello).ok()
	caughtUp()
	equal(t, "the exit on an interrupt", errors.Join(follower.Process.Signal(os.Interrupt), follower.Wait()), nil)
	contains(t, "the warnings", warnings.String(), "trying again", "502")
	equal(t, "what is left to export", w.cli("audit", "export", "--cursor", cursor), "")
}
