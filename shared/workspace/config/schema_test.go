package config_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/workspace/config"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asJSON(value any) any {
	return must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value)))))
}

// checkAsAnEditor reads the YAML without Hopgate's reader.
func checkAsAnEditor(text string) error {
	var document any
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(yaml.Unmarshal([]byte(text), &document), compiler.AddResource("urn:file", asJSON(config.Schema()))); err != nil {
		return err
	}
	return compiler.MustCompile("urn:file").Validate(asJSON(document))
}

func TestTheSchemaAcceptsGoodFilesAndCatchesSlips(t *testing.T) {
	full := string(must(os.ReadFile("testdata/full.yaml")))
	if err := must(config.Parse(full)).Validate(egress.Rules{}); err != nil {
		t.Error(err)
	}
	for _, good := range []string{full, string(must(os.ReadFile("../../../cmd/hopgate/starter.yaml")))} {
		if err := checkAsAnEditor(good); err != nil {
			t.Error(err)
		}
	}
	for right, wrong := range map[string]string{
		"action: DENY": "action: DROP", "shared-tasks": "shared-task", "daily: 1000,": "daily: many,", "protocol: 1.0": "protocol: 2.0",
		"TOKENIZE": "HIDE", "id: acme": "policy-shadow: true",
	} {
		if checkAsAnEditor(strings.Replace(full, right, wrong, 1)) == nil {
			t.Errorf("the schema accepts %q", wrong)
		}
	}
	for _, wrong := range []string{"default-policy: WARN", "pii: {action: IGNORE}"} {
		if checkAsAnEditor("workspaces: [{id: a, "+wrong+"}]") == nil {
			t.Errorf("the schema accepts %q", wrong)
		}
	}
}

func TestEveryDescriptionFindsItsSetting(t *testing.T) {
	encoded := string(must(json.Marshal(config.Schema())))
	if got, want := strings.Count(encoded, `"description":`)-1, bytes.Count(must(os.ReadFile("descriptions.txt")), []byte("\n")); got != want {
		t.Errorf("%d of the %d lines of descriptions.txt name a setting", got, want)
	}
}

func TestAnyTextSurvivesAnExport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"", " ", "\n", "\r", "\t", "#", ": ", "- ", "*", "&", "|", "'", `"`, `\`, ",", "null",
		"~", "true", "1.0", "010", "<<", "---", "é", "\u0085", "\u2028", "\ufeff", "\x00", "a",
	}
	for range 1000 {
		var text strings.Builder
		for range random.IntN(5) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		want := registry.Agent{ID: text.String(), ForwardHeaders: []string{text.String()}, Protocol: "1.0"}
		want.Skills = []string{}
		var got registry.Agent
		encoded := must(config.Encode(want))
		if _, err := config.Decode(string(encoded), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was written as %q, and read as %q, %v", want.ID, encoded, got.ID, err)
		}
	}
}

func TestAccentsReadTheSameHoweverTheyAreStored(t *testing.T) {
	file := must(config.Parse("workspaces: [{id: a, policies: [{skill: cafe\u0301_*}]}]"))
	if got := file.Workspaces[0].Policies[0].Skill; got != "caf\u00e9_*" {
		t.Errorf("got %+q", got)
	}
}

func TestTheLeavingsOfAWebPageAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nworkspaces: []\n```":              "remove the ``` lines",
		"workspaces:\n  - id:\u00a0a":               "line 2: workspaces[0]: replace the no-break space",
		"workspaces:\n  - id:\u00a0a\n    keys: []": "no-break space on line 2",
	} {
		if _, err := config.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", text, err, want)
		}
	}
}

func TestAFullFileSurvivesAnExport(t *testing.T) {
	want := must(config.Parse(string(must(os.ReadFile("testdata/full.yaml")))))
	export := string(must(config.Encode(want)))
	if got := must(config.Parse(export)); !reflect.DeepEqual(got.Workspaces, want.Workspaces) {
		t.Errorf("the export reads back differently:\n%s", export)
	}
	if err := checkAsAnEditor(export); err != nil {
		t.Error(err)
	}
}

func TestMoneyIsReadInDollars(t *testing.T) {
	for typed, want := range map[string]string{"5": `"money-usd":5`, "2.50": `"money-usd":2.5`, "'0.01'": `"money-usd":0.01`} {
		file := must(config.Parse("workspaces: [{id: a, delegation: {ceiling: {money-usd: " + typed + "}}}]"))
		if got := string(must(json.Marshal(file))); !strings.Contains(got, want+"}") {
			t.Errorf("%s was read as %s", typed, got)
		}
	}
	if _, err := config.Parse("workspaces: [{id: a, delegation: {ceiling: {money-usd: $5}}}]"); err == nil {
		t.Error("$5 was accepted")
	}
}
