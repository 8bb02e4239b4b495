package main

import (
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// smallFolder has the least data that training takes.
func smallFolder() fstest.MapFS {
	folder := fstest.MapFS{}
	for path, content := range map[string]string{
		"vectors.txt":      "maria 1 0\nomar 1 0\nwill 0 0\nlopez 1 0\nhaddad 1 0\nacme 0 1\nwidget 0 1\nlisbon -1 0\nreport 0 -1\nbudget 0 -1\n",
		"frequency.txt":    "will report budget Maria Omar",
		"given/a.txt":      "Will\nMaria\nOmar",
		"surname/a.txt":    "Lopez\nHaddad",
		"company/a.txt":    "Acme\nOmar Lopez",
		"product/a.txt":    "Widget",
		"place/a.txt":      "Lisbon",
		"word/a.txt":       "report\nbudget",
		"labelled/a.jsonl": `{"text":"I met Maria Lopez in Lisbon.","spans":[{"type":"PERSON","start":6,"end":17},{"type":"LOCATION","start":21,"end":27}]}`,
		"plain/a.txt":      "Restart Widget and read the Report again.",
	} {
		folder[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return folder
}

func TestTrainingLearnsNamesAndRepeatsItself(t *testing.T) {
	o := options{epochs: 3, sentences: 2000, seed: 1}
	table, err := train(smallFolder(), o, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	for phrase, want := range map[string]string{"Maria Haddad": "Maria Haddad", "Widget": "", "Omar Lopez": ""} {
		text := model.Text{Bytes: []byte("Ask " + phrase + " about the report.")}
		got := ""
		if end, person := table.Name(&text, len("Ask ")); person && end > 0 {
			got = string(text.Bytes[len("Ask "):end])
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", phrase, got, want)
		}
	}
	if again, err := train(smallFolder(), o, io.Discard); err != nil || *again != *table {
		t.Errorf("the same data gave another table; %v", err)
	}
}

func TestBadDataIsNamed(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{"given/a.txt", "\n", "given/a.txt is empty"},
		{"vectors.txt", "maria 1 0\nomar 1\n", "vectors.txt: line 2"},
		{"labelled/a.jsonl", `{"text":"Hi","spans":[{"type":"PERSON","start":0,"end":9}]}`, "labelled/a.jsonl: line 1"},
	} {
		folder := smallFolder()
		folder[c.path].Data = []byte(c.content)
		if _, err := train(folder, options{epochs: 1}, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.path, err, c.want)
		}
	}
}
