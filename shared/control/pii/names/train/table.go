package main

import (
	_ "embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// namesakes are products and methods that are named like people, and that agents
// mention far more often than the people.
//
//go:embed namesakes.txt
var namesakes string

// table rounds the network to integers. Pairs are names of things, of two words or more.
func (n *network) table(pairs []string, progress io.Writer) *model.Table {
	t := new(model.Table)
	for r := range n.rows {
		scale := float64(model.UnitScale)
		if r >= model.Features {
			scale /= model.Largest
		}
		t.SetRow(r, round(&n.rows[r], scale))
	}
	t.SetOutput(round(&n.output, model.OutputScale), int32(n.bias*model.Scale))

	// Which words can start a name is found by trying each, against a draft.
	draft, entries := *t, make([]model.Entry, len(n.lexicon.words))
	for i, w := range n.lexicon.words {
		entries[i] = n.entry(w)
		draft.Insert(w.text, entries[i])
	}
	counts, things := map[model.Entry]int{}, map[string]bool{}
	for name := range strings.SplitSeq(namesakes, "\n") {
		things[name] = true
		t.InsertPair(name)
	}
	for _, name := range pairs {
		t.InsertPair(name)
	}
	for i, w := range n.lexicon.words {
		var starts model.Entry
		e, title := entries[i], capitalize(w.text)
		switch best := bestScore(&draft, title, e, "He had asked ", " and his wife.",
			"Hi ", ", how are you?", "", " was", "I met ", " Johnson today."); {
		case best <= model.ToStart+model.Scale/2:
		case best <= model.ToStandAlone-model.Scale/2, things[title], w.product && !w.given,
			(!w.named || n.lexicon.isOrdinary(w) && !w.given) && best <= 3*model.Scale:
			starts = model.StartsFull
		case w.given && !n.lexicon.isOrdinary(w) &&
			bestScore(&draft, w.text, e, "i spoke with ", " and she said", "ask for ", " johnson") > model.ToStandAlone:
			starts = model.StartsLower
		default:
			starts = model.StartsAlone
		}
		if t.Insert(w.text, entries[i]|starts) {
			counts[starts]++
		}
	}
	fmt.Fprintf(progress, "of %d words, %d start no name, %d a full one, %d any, and %d one in lower case\n",
		len(entries), counts[0], counts[model.StartsFull], counts[model.StartsAlone], counts[model.StartsLower])
	return t
}

func (n *network) entry(w *word) (e model.Entry) {
	for d, x := range n.describe(w, true) {
		e |= model.Entry(math.Round(float64(x+1)*model.Largest/2)) << (4 * d)
	}
	if w.frequent {
		e |= model.Frequent
	}
	return e
}

// bestScore returns a word's highest score between any of some pairs of texts.
func bestScore(t *model.Table, word string, e model.Entry, around ...string) int {
	best := math.MinInt
	for pair := range slices.Chunk(around, 2) {
		text := model.Text{Bytes: []byte(pair[0] + word + pair[1])}
		var v model.Window
		v.Read(&text, text.WordAt(len(pair[0])), false)
		best = max(best, t.Score(&v, e))
	}
	return best
}

func round(weights *units, scale float64) *[model.Hidden]int16 {
	var rounded [model.Hidden]int16
	for h, w := range weights {
		rounded[h] = int16(max(math.MinInt16, min(math.MaxInt16, math.Round(float64(w)*scale))))
	}
	return &rounded
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return strings.ToValidUTF8(string(unicode.ToUpper(first))+text[size:], "")
}
