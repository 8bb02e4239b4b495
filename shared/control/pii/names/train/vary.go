package main

import (
	_ "embed"
	"math/rand/v2"
	"strings"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// templateFile shows the kinds of text that agents send and labelled sets lack.
//
//go:embed templates.txt
var templateFile string

func templates() (lines []string) {
	for line := range strings.Lines(templateFile) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, ";") {
			lines = append(lines, strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(line))
		}
	}
	return lines
}

// madeWeight is what a made example counts for, against a real one.
const madeWeight = 0.5

// madeExamples returns examples that differ in each pass: the labelled texts
// with other names in them, filled templates, and full names in plain text.
func (d *data) madeExamples(r *rand.Rand, sentences int) (all []*example) {
	for _, file := range d.labelled {
		for i, p := range file {
			if len(p.Spans) == 0 && r.IntN(4) > 0 {
				continue
			}
			var varied passage
			if i > 0 && r.IntN(3) == 0 { // sentences seldom come alone
				varied.add(file[i-1].Text+oneOf(r, " ", " ", "\n", "\n\n"), unsure)
			}
			varied.join(d.swapNames(r, p))
			all = d.examples(all, varied, madeWeight)
		}
	}
	lines := templates()
	for range sentences {
		var p passage
		for range 1 + r.IntN(2) {
			p.add(oneOf(r, "", "", "", "", "", "", "", "- ", "1. ", `"text":"`), "")
			p.join(d.fill(r, oneOf(r, lines...)))
			p.add(oneOf(r, " ", "\n", "\n", "\n\n"), "")
		}
		all = d.examples(all, p, madeWeight)
	}
	for range sentences / 4 {
		all = d.examples(all, d.nameInPlainText(r), madeWeight)
	}
	return all
}

// swapNames replaces the people, companies and places of a passage with others.
func (d *data) swapNames(r *rand.Rand, p passage) (q passage) {
	end := 0
	for _, s := range p.Spans {
		q.add(p.Text[end:s.Start], "")
		old, text := p.Text[s.Start:s.End], ""
		switch {
		case s.Type == person && strings.Contains(old, " "):
			text = d.fullName(r)
		case s.Type == person:
			text = d.pick(r, oneOf(r, "given", "given", "surname"))
		case s.Type == organization:
			text = d.pick(r, oneOf(r, "company", "product"))
		case s.Type == location:
			text = d.pick(r, "place")
		default:
			text = old
		}
		if old == strings.ToLower(old) || s.Type == person && r.IntN(25) == 0 {
			text = strings.ToLower(text)
		}
		q.add(text, s.Type)
		end = s.End
	}
	q.add(p.Text[end:], "")
	return q
}

func (d *data) fullName(r *rand.Rand) string {
	given, surname, initial := d.pick(r, "given"), d.pick(r, "surname"), string(rune('A'+r.IntN(26)))
	if len(d.ordinaryNames) > 0 && r.IntN(16) == 0 { // these need their surname most
		given = oneOf(r, d.ordinaryNames...)
	}
	switch r.IntN(50) {
	case 0, 1:
		return given + " " + initial + oneOf(r, ". ", ". ", " ") + surname
	case 2, 3, 4:
		return given + " " + d.pick(r, oneOf(r, "given", "surname")) + " " + surname
	case 5, 6:
		return given + " " + surname + "-" + d.pick(r, "surname")
	case 7:
		return given + "-" + d.pick(r, "given") + " " + surname
	case 8, 9:
		return given + " " + oneOf(r, "van ", "van der ", "von ", "de ", "de la ", "da ", "del ", "di ",
			"bin ", "Bin ", "al-", "al-", "Al-", "Mc", "Mac", "El-", "O'", "O'", "D'", "Van ", "De ") + surname
	case 10:
		return initial + ". " + surname
	case 11:
		return strings.ToUpper(given + " " + surname)
	case 12:
		return surname + " " + given
	}
	return given + " " + surname
}

// fill replaces each <slot> of a template, and chooses from each <one|or|another>.
func (d *data) fill(r *rand.Rand, template string) (p passage) {
	for {
		before, rest, _ := strings.Cut(template, "<")
		slot, after, ok := strings.Cut(rest, ">")
		if p.add(before, ""); !ok {
			return p
		}
		p.add(d.slot(r, oneOf(r, strings.Split(slot, "|")...)))
		template = after
	}
}

// slot returns a text for a slot, and its type. A choice that is no slot stands for itself.
func (d *data) slot(r *rand.Rand, slot string) (text, kind string) {
	switch slot {
	case "PERSON":
		return d.slot(r, oneOf(r, "FULL", "FULL", "GIVEN"))
	case "FULL":
		return d.fullName(r), person
	case "GIVEN", "SURNAME":
		return d.pick(r, strings.ToLower(slot)), person
	case "LOWER":
		text, kind = d.slot(r, "PERSON")
		return strings.ToLower(text), kind
	case "lower":
		return strings.ToLower(d.pick(r, "given")), person
	case "account":
		return strings.ToLower(d.pick(r, oneOf(r, "given", "product"))), ""
	case "NAMESAKE": // a thing that is named after a person
		return d.pick(r, oneOf(r, "given", "surname")), ""
	case "COMPANY", "PRODUCT", "PLACE":
		return d.pick(r, strings.ToLower(slot)), ""
	case "WORD":
		return capitalize(d.pick(r, "word")), ""
	case "WORDS":
		return capitalize(d.pick(r, "word")) + " " + capitalize(d.pick(r, "word")), ""
	case "word":
		return d.pick(r, "word"), ""
	case "THING":
		return d.slot(r, oneOf(r, "COMPANY", "PRODUCT", "PRODUCT", "WORD", "WORDS"))
	case "ANY":
		return d.slot(r, oneOf(r, "FULL", "FULL", "GIVEN", "THING", "THING", "PLACE"))
	case "N":
		return oneOf(r, "1", "2", "17", "42", "350", "2025"), ""
	}
	return slot, ""
}

// nameInPlainText puts a full name between two words of the plain text, so that
// the network does not learn that technical words rule a name out.
func (d *data) nameInPlainText(r *rand.Rand) (p passage) {
	text := oneOf(r, d.plain...)
	at := r.IntN(len(text))
	before, after, _ := strings.Cut(text[at:min(len(text), at+model.Reach)], " ")
	p.add(text[max(0, at-model.Reach):at]+before+" ", unsure)
	p.add(d.pick(r, "given")+" "+d.pick(r, "surname"), person)
	if after != strings.ToLower(after) {
		after = "\n" + after
	}
	p.add(" "+after, unsure)
	return p
}
