package config_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/policy"

	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/workspace/config"
)

const hash = "0000000000000000000000000000000000000000000000000000000000000017"

const clean = `workspaces:
  - id: shop
    keys:
      - id: clerk
        sha256: ` + hash + `
        scopes: [a2a:send, a2a:read]
        expires: 2030-12-31
    agents:
      - id: stock
        endpoint: https://stock.example.com/rpc
        protocol: "1.0"
        shared-tasks: true
        timeout-seconds: 10
        auth: {scheme: API_KEY, credential-env: STOCK_KEY}
    policies:
      - {id: no-purge, skill: "purge_*", action: DENY}
    pii:
      action: REDACT
`

func load(text string) (*config.File, error) {
	file, err := config.Parse(text)
	if err != nil {
		return nil, err
	}
	return file, file.Validate(egress.Rules{})
}

func with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestAFileReadsTheSameHoweverItIsTyped(t *testing.T) {
	want, err := load(clean)
	if err != nil {
		t.Fatal(err)
	}
	w := want.Workspaces[0]
	if got := fmt.Sprint(w.Keys[0].SHA256, w.Keys[0].Expires.Year(), w.Agents[0].Protocol,
		w.Agents[0].Timeout(), want.Variables()); got != hash+"20301.010s [STOCK_KEY]" {
		t.Fatalf("read %s", got)
	}
	for name, text := range map[string]string{
		"CRLF and a BOM":      "\ufeff" + with("\n", "\r\n"),
		"blank lines":         with("\n", "\n\n"),
		"document markers":    "---\n" + clean + "---\n",
		"letter case":         with("REDACT", "redact", "DENY", "Deny", "API_KEY", "api-key", "endpoint:", "Endpoint:", "true", "TRUE"),
		"snake case":          with("credential-env", "credential_env"),
		"unquoted version":    with(`"1.0"`, "1.0"),
		"a patch version":     with(`"1.0"`, "1.0.1"),
		"quoted values":       with("2030-12-31", `"2030-12-31"`, "true", `"true"`, ": 10", `: "10"`),
		"a time with a space": with("2030-12-31", "2030-12-31 00:00:00Z"),
		"a null":              clean + "    default-policy: null\n",
		"a leading zero":      with(": 10", ": 010"),
		"a list as a string":  with("[a2a:send, a2a:read]", `"a2a:send, a2a:read"`),
		"an empty block":      clean + "    sessions:\n",
		"a merged-in mapping": with("{scheme: API_KEY,", "{<<: {scheme: API_KEY, credential-env: OVERRIDDEN},"),
	} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got.Workspaces, want.Workspaces) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAnErrorNamesTheLineAndTheFix(t *testing.T) {
	bomb := "a: &a {id: x}\n"
	for text, want := range map[string]string{
		"":                                                           "line 1: .*hopgate init",
		with("scopes", "scope"):                                      `line 6: .*unknown key "scope".*scopes`,
		with("a2a:read", "a2a:write"):                                "line 6: .*use one of a2a:send, a2a:read",
		with(hash, "hg_secret"):                                      "line 5: [^_]*sha256sum",
		with(hash, `{"keys": []}`):                                   "line 5: .*single quotes",
		with("2030-12-31", "12/31/30"):                               "line 7: .*write 2030-12-31",
		with("id: stock", "id: a::b"):                                "line 9: .*A2A_AGENT_ID_INVALID",
		with("https:", "http:"):                                      "line 10: .*A2A_ENDPOINT_NOT_HTTPS",
		with("stock.example.com", "10.0.0.7"):                        "line 10: .*endpoint",
		with(`"1.0"`, "2"):                                           "line 11: .*0.3, 1.0",
		with(": 10", ": 1.5"):                                        "line 13: .*whole number",
		with(": 10", ": 9000"):                                       "line 13: .*use 1 to 870",
		with(", credential-env: STOCK_KEY", ""):                      "line 14: .*add credential-env",
		with("DENY", "DENY, when: 'data >'"):                         `line 16: .*policies\[0\].when`,
		with(`"purge_*"`, "*"):                                       "line 16: .*quote a value",
		with("DENY", "DENY, when: ! has(metadata.ok)"):               `line 16: .*starts with "!".*quotes`,
		with("DENY", "DENY, when: "):                                 `line 16: .*when: this is empty`,
		with("[a2a:send, a2a:read]", "# a2a:read"):                   "line 6: .*scopes: this is empty",
		with("2030-12-31", ""):                                       "line 7: .*expires: this is empty",
		clean + "      types: {SECRET: null}\n":                      "line 19: .*SECRET: this is empty",
		with("REDACT", "!REDACT"):                                    `line 18: .*starts with "!".*quotes`,
		"\ufeff" + with("\n", "\r\n", `"purge_*"`, "é, source: ! a"): `line 16: .*starts with "!"`,
		with("      action", "\taction"):                             "line 18: .*indent with spaces",
		with("      - {id: no", "      {id: no"):                     `line 16: .*start each entry with "- "`,
		clean + "    PII: {}\n":                                      "line 19: .*already set on line 17",
		clean + "  - id: shop\n":                                     "line 19: .*declared twice",
		clean + "  -\n":                                              "line 19: .*empty",
		clean + "    caps: {daily: 0}\n":                             "line 19: .*at least 1",
		clean + "---\n" + bomb:                                       "line 20: .*second YAML document",
		with("    policies", "      - {id: STOCK, endpoint: 'https://b.example.com'}\n    policies"): "line 15: .*A2A_AGENT_DUPLICATE.*STOCK",
		with("        endpoint: https://stock.example.com/rpc\n", ""):                                "line 9: .*give the URL",
	} {
		if _, err := load(text); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestAnAgentThatIsSentNothingMayKeepPlainHTTP(t *testing.T) {
	if _, err := load(with("https:", "http:", "shared-tasks: true", "status: disabled")); err != nil {
		t.Error(err)
	}
}

func TestAliasesCannotMultiplyAFile(t *testing.T) {
	text := "workspaces:\n  - &w\n    agents:\n      - &a {skills: [" + strings.Repeat("s,", 300) + "]}\n" +
		strings.Repeat("      - *a\n", 300) + strings.Repeat("  - *w\n", 300)
	if _, err := load(text); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v; want a complaint about aliases", err)
	}
}

func loadsOrExplains(t *testing.T, text string) {
	if _, err := load(text); err != nil && !strings.HasPrefix(err.Error(), "line ") && !strings.Contains(err.Error(), "not valid YAML") {
		t.Errorf("%q: %v; want a line number", text, err)
	}
}

func TestADamagedFileLoadsOrIsExplained(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	pieces := []string{"", " ", "\n", ":", "-", "[", "{", "&a ", "*a", "~", "é", "<<: ", "!!binary /w==", `"\x00"`}
	for range 2000 {
		at := r.IntN(len(clean) - 8)
		loadsOrExplains(t, clean[:at]+pieces[r.IntN(len(pieces))]+clean[at+r.IntN(8):])
	}
}

func FuzzAFileIsExplainedOrSurvivesAnExport(f *testing.F) {
	f.Add(clean)
	f.Add(string(must(os.ReadFile("testdata/full.yaml"))))
	f.Add("workspaces: [&w {id: a, pii: {types: {<<: {SECRET: block}}}}, {<<: [*w], id: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		loadsOrExplains(t, text)
		file, err := load(text)
		if err != nil {
			return
		}
		export := string(must(config.Encode(file)))
		if again, err := load(export); err != nil || string(must(config.Encode(again))) != export {
			t.Errorf("the export reads back differently (%v):\n%s", err, export)
		}
	})
}

func FuzzAConditionIsReadAsTypedOrRefused(f *testing.F) {
	for _, condition := range []string{"has(metadata.ok)", "!has(metadata.ok)", "! has(metadata.ok)", "!data.exists(d, d.ok)", "a != b"} {
		f.Add(condition)
	}
	// A comment, quotes, an anchor, a block and a null are YAML that people mean to write.
	deliberate := regexp.MustCompile(`[^ -~]|#|^["'&|>]|^(~|null|Null|NULL)$`)
	f.Fuzz(func(t *testing.T, condition string) {
		var rule policy.Rule
		_, err := config.Decode("when: "+condition, &rule)
		if typed := strings.Trim(condition, " "); err == nil && rule.When != typed && !deliberate.MatchString(typed) {
			t.Errorf("%q was read as %q", condition, rule.When)
		}
	})
}
