package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// The types of span that training tells apart. Any other is no person.
const (
	person       = "PERSON"
	organization = "ORGANIZATION"
	location     = "LOCATION"
	unsure       = "UNSURE" // teaches nothing either way
)

// A passage is a text with its spans in order, as `hopgate pii scan --jsonl` gives them.
type passage struct {
	Text  string `json:"text"`
	Spans []span `json:"spans"`
}

type span struct {
	Type  string `json:"type"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// add appends text, as a span if it has a type.
func (p *passage) add(text, kind string) {
	if kind != "" {
		p.Spans = append(p.Spans, span{kind, len(p.Text), len(p.Text) + len(text)})
	}
	p.Text += text
}

func (p *passage) join(q passage) {
	for _, s := range q.Spans {
		p.Spans = append(p.Spans, span{s.Type, len(p.Text) + s.Start, len(p.Text) + s.End})
	}
	p.Text += q.Text
}

// listKinds are the folders of lists. A list has one item a line, the commonest first.
var listKinds = []string{"given", "surname", "company", "product", "place", "word"}

type data struct {
	lexicon  *lexicon
	lists    map[string][][]string
	labelled [][]passage // by file
	plain    []string    // text that names nobody

	ordinaryNames []string // given names that are also words, such as Will
}

func load(folder fs.FS) (*data, error) {
	d := &data{lists: map[string][][]string{}}
	for _, kind := range listKinds {
		err := readAll(folder, kind+"/*.txt", func(content []byte) error {
			d.lists[kind] = append(d.lists[kind], strings.Split(strings.TrimSpace(string(content)), "\n"))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	err := readAll(folder, "labelled/*.jsonl", func(content []byte) error {
		passages, err := parsePassages(content)
		d.labelled = append(d.labelled, passages)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = readAll(folder, "plain/*.txt", func(content []byte) error {
		d.plain = append(d.plain, string(content))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if d.lexicon, err = loadLexicon(folder, d.lists); err != nil {
		return nil, err
	}
	for _, list := range d.lists["given"] {
		for _, name := range list[:len(list)/30+1] {
			if key, _ := keyOf(name); d.lexicon.byKey[key] != nil && d.lexicon.isOrdinary(d.lexicon.byKey[key]) {
				d.ordinaryNames = append(d.ordinaryNames, name)
			}
		}
	}
	return d, nil
}

// readAll passes on each file that matches a pattern. There must be one, and none may be empty.
func readAll(folder fs.FS, pattern string, use func([]byte) error) error {
	files, err := fs.Glob(folder, pattern)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("the folder has no %s", pattern)
	}
	for _, file := range files {
		content, err := fs.ReadFile(folder, file)
		if err != nil {
			return err
		}
		if len(bytes.TrimSpace(content)) == 0 {
			return fmt.Errorf("%s is empty", file)
		}
		if err := use(content); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func parsePassages(content []byte) (passages []passage, err error) {
	for line := range bytes.Lines(content) {
		var p passage
		if err := json.Unmarshal(line, &p); err != nil {
			return nil, fmt.Errorf("line %d: %w", len(passages)+1, err)
		}
		end := 0
		for _, s := range p.Spans {
			if s.Start < end || s.End <= s.Start || s.End > len(p.Text) {
				return nil, fmt.Errorf("line %d: the span at %d is empty, out of order or outside the text", len(passages)+1, s.Start)
			}
			end = s.End
		}
		passages = append(passages, p)
	}
	return passages, nil
}

// pick returns an item of one of a kind's lists, favouring the common ones.
func (d *data) pick(r *rand.Rand, kind string) string {
	list := oneOf(r, d.lists[kind]...)
	return list[int(math.Pow(r.Float64(), 4)*float64(len(list)))]
}

// pairs returns the companies, products and large places whose first two words
// are not to be taken for a person's name.
func (d *data) pairs() (names []string) {
	const most = 4000
	for _, list := range slices.Concat(d.lists["company"], d.lists["product"], d.lists["place"]) {
		for _, name := range list[:min(most, len(list))] {
			// "Raymond James Financial" says nothing against a Raymond James.
			if key, _ := keyOf(name); strings.Count(name, " ") < 2 || !d.lexicon.isGiven(key) {
				names = append(names, name)
			}
		}
	}
	return names
}

func oneOf[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// An example is one word to judge, with the answer.
type example struct {
	window model.Window
	words  [model.Width]*word // nil where the lexicon has none
	name   bool
	weight float32
	easy   bool // the network was sure and right when it last saw it
}

// examples appends one example for each word of a passage that a scan could ask about.
func (d *data) examples(all []*example, p passage, weight float32) []*example {
	text, spans := model.Text{Bytes: []byte(p.Text)}, p.Spans
	carriesOn := -1 // where a word would carry on a name
	for i := 0; i < len(p.Text); {
		w := text.WordAt(i)
		if i = max(w.End, i+1); !w.Shape.InLexicon() {
			continue
		}
		for len(spans) > 0 && spans[0].End <= w.Start {
			spans = spans[1:]
		}
		kind := ""
		if len(spans) > 0 && spans[0].Start <= w.Start {
			kind = spans[0].Type
		}
		inName := w.Start == carriesOn
		if kind == unsure || !inName && (w.Shape == model.Lower && !d.lexicon.isGiven(w.Key) || !text.Opens(w)) {
			continue
		}
		e := &example{name: kind == person, weight: weight}
		e.window.Read(&text, w, inName)
		for k, near := range e.window.Words {
			if near.Shape.InLexicon() {
				e.words[k] = d.lexicon.byKey[near.Key]
			}
		}
		all = append(all, e)
		if next, ok := text.Following(w); ok && e.name {
			carriesOn = next.Start
		}
	}
	return all
}

// fixedExamples returns the examples of the texts as they were given.
func (d *data) fixedExamples() (all []*example) {
	for _, file := range d.labelled {
		for _, p := range file {
			all = d.examples(all, p, 1)
		}
	}
	for _, text := range d.plain {
		all = d.examples(all, passage{Text: text}, plainWeight)
	}
	return all
}

// plainWeight is what a false finding in code or a log costs, against one in prose.
const plainWeight = 1.5
