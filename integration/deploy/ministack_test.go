//go:build aws && linux

package deploy

import (
	"archive/zip"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/functions"
)

// These tests are not parallel, so the suite has the machine to itself.

func TestMakeMiniStackPrintsWhatReachesTheExample(t *testing.T) {
	lines := regexp.MustCompile(`(?m)^  export .*\n`).FindAllString(exports, -1)
	printed := strings.Fields(run(t, "bash", "-ec", strings.Join(lines, "")+"printenv HOPGATE_URL HOPGATE_TOKEN KEY"))
	g := gateway{T: t, url: printed[0], token: printed[1]}
	_, body := g.send(printed[2], "delete_all") //nolint:bodyclose // send has closed it
	contains(t, "the answer", body, "A2A_POLICY_DENIED")
	contains(t, "the audit chain", g.cli("audit", "export", "-w", "acme"), "no-deletes")
	contains(t, "the doctor's report", g.cli("doctor"), "point-in-time recovery is on")
}

func TestMiniStackListensOnlyOnLoopback(t *testing.T) {
	pid := strings.TrimSpace(string(must(os.ReadFile(home + "/ministack/pid"))(t)))
	var listening int
	for line := range strings.Lines(run(t, "ss", "--listening", "--tcp", "--udp", "--numeric", "--processes")) {
		if strings.Contains(line, "pid="+pid+",") {
			listening++
			equal(t, "the host of "+line, strings.Split(strings.Fields(line)[4], ":")[0], "127.0.0.1")
		}
	}
	equal(t, "it listens at all", listening > 0, true)
}

// MiniStack runs a function whatever its mode, so this looks at the zips themselves.
func TestAnyUserCanRunTheFunctionsThatTheCDKUploadsUnderUmask077(t *testing.T) {
	dir := t.TempDir()
	run(t, "aws", "s3", "cp", "--recursive", "s3://cdk-hnb659fds-assets-123456789012-us-east-1", dir)
	wantRunnableZips(t, dir)
}

func wantRunnableZips(t *testing.T, dir string) {
	t.Helper()
	paths := must(filepath.Glob(filepath.Join(dir, "*.zip")))(t)
	equal(t, "the number of zips", len(paths), len(functions.All))
	for _, path := range paths {
		archive := must(zip.OpenReader(path))(t)
		equal(t, "the mode of the bootstrap in "+filepath.Base(path), must(fs.Stat(archive, "bootstrap"))(t).Mode(), 0o755)
		archive.Close()
	}
}

// throughStepFunctions are cases that no reason may rule out.
var throughStepFunctions = []string{
	"TestAnAsynchronousApprovalLeadsToThePeersTask", "TestAnAsynchronousApprovalTimesOutWithNothingRunning",
	"TestEachApproverHasALinkOfTheirOwnAndAQuorumNeedsThemAll", "TestUndeliveredNotificationsAreRetriedInOrder",
}

// givenReason is how a helper in integration/limits_test.go rules a case out.
var givenReason = regexp.MustCompile(`(?m)^\s+limits_test\.go:\d+: (.*)$`)

func TestTheBlackBoxSuitePasses(t *testing.T) {
	g := find(t, "Hopgate")
	events, err := try([]string{"HOPGATE_TEST_TARGET=ministack", "HOPGATE_URL=" + g.url, "HOPGATE_TOKEN=" + g.token},
		"go", "test", "-json", "-count=1", "-timeout=20m", "./integration", "-args", "-test.parallel=6")
	var passed []string
	printed, ruledOut := map[string]string{}, map[string][]string{}
	for line := range strings.Lines(events) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		printed[event.Test] += event.Output
		switch event.Action {
		case "pass":
			passed = append(passed, event.Test)
		case "fail", "build-fail":
			t.Errorf("%s", printed[event.Test])
		case "skip":
			if reason := givenReason.FindStringSubmatch(printed[event.Test]); reason != nil {
				ruledOut[reason[1]] = append(ruledOut[reason[1]], event.Test)
			} else {
				t.Errorf("a case is skipped, but not by integration/limits_test.go:\n%s", printed[event.Test])
			}
		}
	}
	if err != nil && !t.Failed() {
		t.Fatal(err)
	}
	for _, name := range throughStepFunctions {
		equal(t, name+" passed", slices.Contains(passed, name), true)
	}
	t.Logf("%d cases passed", len(slices.DeleteFunc(passed, func(name string) bool { return name == "" })))
	for _, reason := range slices.Sorted(maps.Keys(ruledOut)) {
		slices.Sort(ruledOut[reason])
		t.Logf("%d did not run, because %s:\n%s", len(ruledOut[reason]), reason, strings.Join(ruledOut[reason], "\n"))
	}

	for _, machine := range g.resources("StepFunctions::StateMachine") {
		ends := aws[[]string](t, "executions[].status", "stepfunctions", "list-executions", "--state-machine-arn", machine)
		equal(t, "an execution of "+machine+" succeeded", slices.Contains(ends, "SUCCEEDED"), true)
		equal(t, "an execution of "+machine+" failed", slices.Contains(ends, "FAILED"), false)
	}
}
