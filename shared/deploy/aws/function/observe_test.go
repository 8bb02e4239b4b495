package function_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
)

func TestAnAgentsOwnErrorIsAPeerFailure(t *testing.T) {
	var line strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(emf.NewHandler(&line, "test")))
	for code, want := range map[int64]bool{0: false, -32603: true} {
		line.Reset()
		function.Observe(t.Context(), &audit.Event{Outcome: audit.Outcome{Status: 200, PeerErrorCode: code}}, nil)
		if strings.Contains(line.String(), `"PeerFailures":1`) != want {
			t.Errorf("error %d: %s", code, &line)
		}
	}
}
