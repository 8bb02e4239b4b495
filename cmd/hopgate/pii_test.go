package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	files "github.com/hopgate/hopgate/shared/base/document/documenttest"
)

func scanPII(stdin string, args ...string) (string, error) {
	var out strings.Builder
	cmd := rootCommand()
	cmd.SetArgs(append([]string{"pii", "scan"}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

func TestPIIScanGivesPositionsAndNoValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("\ufeffann@example.com\r\n\r\nssn 219-09-9999, 203.0.113.9"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := scanPII("to bo@example.org", path, "-")
	want := path + ":1:1: EMAIL_ADDRESS\n" + path + ":3:5: US_SSN\n" + path + ":3:18: IP_ADDRESS\nstdin:1:4: EMAIL_ADDRESS\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPIIScanReadsFilesAsTheGatewayDoes(t *testing.T) {
	for in, want := range map[string]string{
		"item,ssn\npen,219099999\n":                   "stdin:2:5: US_SSN\n",
		files.Word(files.Runs("ann@exa", "mple.com")): "stdin: EMAIL_ADDRESS\n",
	} {
		if got, err := scanPII(in); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if _, err := scanPII(files.PDF); err == nil || !strings.Contains(err.Error(), "stdin cannot be read") {
		t.Errorf("a PDF: %v", err)
	}
}

func TestPIIScanAnswersEachJSONLineInByteOffsets(t *testing.T) {
	got, err := scanPII("\ufeff"+`{"text":"\u00e9 ann@example.com","other":1}`+"\r\n\r\n"+`{"text":""}`, "--jsonl")
	want := `{"spans":[{"type":"EMAIL_ADDRESS","start":3,"end":18}]}` + "\n" + `{"spans":[]}` + "\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPIIScanNamesABadLineWithoutQuotingIt(t *testing.T) {
	for _, line := range []string{`ann@example.com`, `{"body":"ann@example.com"}`, `{"text":4111111111111111}`} {
		got, err := scanPII(`{"text":"hi"}`+"\n"+line, "--jsonl")
		if err == nil || !strings.HasPrefix(err.Error(), "stdin:2: ") || strings.ContainsAny(err.Error(), "@4") || got != `{"spans":[]}`+"\n" {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
}
