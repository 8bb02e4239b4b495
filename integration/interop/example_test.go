//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheExampleKeepsToItsBudgetAndObeysTheApprover(t *testing.T) {
	for decision, laptop := range map[string][]string{
		"y": {"laptop: Paid $1400.00.", "orchestrator  completed  $0.64 of $1"},
		"n": {"laptop: A2A_APPROVAL_DENIED", "Too expensive", "orchestrator  completed  $0.63 of $1"},
	} {
		t.Run(decision, func(t *testing.T) {
			t.Parallel()
			example := exec.CommandContext(t.Context(), "../../examples/purchase/run.sh")
			path := strings.Join([]string{filepath.Dir(binary), pythonBin("sdk10"), os.Getenv("PATH")}, string(os.PathListSeparator))
			example.Env, example.Stdin = append(os.Environ(), "PATH="+path), strings.NewReader(decision+"\n") // it needs Go's own settings
			printed, err := example.CombinedOutput()
			if err != nil {
				t.Fatalf("%v:\n%s", err, printed)
			}
			for _, want := range append(laptop, "keyboard: Paid $80.00.", "shop/catalog (price)  completed", "REFUSED A2A_MONEY_BUDGET_EXCEEDED") {
				if !strings.Contains(string(printed), want) {
					t.Errorf("%q is not in:\n%s", want, printed)
				}
			}
		})
	}
}
