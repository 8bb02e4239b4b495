package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/workspace/issuer/oidctest"
)

func TestTheDoctorPassesASoundDeploymentAndFailsALostIssuerOrAWrongURL(t *testing.T) {
	t.Parallel()
	provider := oidctest.Start(t)
	w := worldOn(t, startOwn(t)) // the doctor looks at every workspace's issuers
	w.apply(company{provider: provider}.trusting("") + "delegation: {partners: [{name: globex, jwks-url: '" + provider.URL + "/keys'}]}")
	w.export() // the sealer has run
	report, err := w.tryCLI("doctor")
	equal(t, "the exit", err, nil)
	contains(t, "the report", report, "send", "mcp", "audit", "data keys", "issuers and partners: 2")

	provider.Close()
	report, err = w.tryCLI("doctor")
	contains(t, "the exit", err, "a check failed")
	contains(t, "the report", report, "issuer corp of "+w.workspace, "partner globex of "+w.workspace)

	w.env["HOPGATE_URL"] = w.URL() + "/wrong"
	report, err = w.tryCLI("doctor")
	contains(t, "the exit", err, "a check failed")
	contains(t, "the report", report, "FAILED", "check HOPGATE_URL")
}

func TestARestoredDataDirectoryOpensAnEpochAndListsRevivedKeys(t *testing.T) {
	t.Parallel()
	live, backup := t.TempDir(), t.TempDir()
	old, data := filepath.Join(live, "data"), filepath.Join(backup, "data")
	w := worldOn(t, startProcess(t, live)).apply("")
	equal(t, "the exit", w.Close(), nil)
	equal(t, "the backup", os.CopyFS(data, os.DirFS(old)), nil)
	w.Deployment = startProcess(t, live)
	w.cli("keys", "revoke", "other")
	equal(t, "the exit", w.Close(), nil)

	listed := func(args ...string) (keys string) {
		report, err := w.tryCLI(append([]string{"restore", "--data", data}, args...)...)
		equal(t, "the exit", err, nil)
		for _, row := range regexp.MustCompile(w.workspace+` +(\w+) +(\w+)`).FindAllStringSubmatch(report, -1) {
			keys += row[1] + ":" + row[2] + " "
		}
		return keys
	}
	equal(t, "the keys, with no old store", listed("--dry-run"), "other:unknown planner:unknown ")
	equal(t, "the keys", listed("--old", old, "--reason", "a drill"), "other:revoked ")
	equal(t, "the keys afterwards", listed("--old", old, "--dry-run"), "")
	_, err := w.tryCLI("restore", "--data", filepath.Join(backup, "typo"), "--dry-run")
	contains(t, "restoring a directory that is not there", err, "not a data directory")

	w.Deployment = startProcess(t, backup)
	w.send(hello).ok()
	w.send(hello, w.as("other")).refused(401, "A2A_UNAUTHENTICATED")
	equal(t, "the epochs opened", len(w.trail().ofType(audit.EpochOpened)), 1)
}
