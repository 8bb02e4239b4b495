package main

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// A word is an entry of the lexicon while it is trained.
type word struct {
	text string // in lower case
	// facts are its vector, then how common it is in each letter case and each
	// list. The network learns to squeeze them into the few numbers that are kept,
	// so it can judge the many words that no labelled text has.
	facts    []float32
	own      [model.Dimensions]float32 // what the texts teach beyond the facts
	rank     int                       // its best place in any list
	given    bool                      // it is a common given name
	named    bool                      // it is in a list of people's names
	product  bool                      // it is in a list of those
	frequent bool
}

type lexicon struct {
	words   []*word
	byKey   map[uint64]*word
	vector  int // how many of the facts are the vector
	columns int
}

func keyOf(text string) (key uint64, whole bool) {
	t := model.Text{Bytes: []byte(text)}
	w := t.WordAt(0)
	return w.Key, w.Shape.InLexicon() && w.End == len(text)
}

// add returns the entry for a text, or nil if it is not one word.
func (l *lexicon) add(text string) *word {
	key, whole := keyOf(text)
	if !whole {
		return nil
	}
	if l.byKey[key] == nil {
		l.byKey[key] = &word{text: strings.ToLower(text), facts: make([]float32, l.columns), rank: math.MaxInt}
		l.words = append(l.words, l.byKey[key])
	}
	return l.byKey[key]
}

func (l *lexicon) isGiven(key uint64) bool { return l.byKey[key] != nil && l.byKey[key].given }

// isOrdinary reports whether a word is common, and more so in lower case than capitalized.
func (l *lexicon) isOrdinary(w *word) bool {
	const commonWords = 20_000
	return w.facts[l.vector+asLower] > max(w.facts[l.vector+asTitle], commonness(commonWords))
}

// The facts that follow the vector. Each list's come after them.
const (
	hasVector = iota
	asLower
	asTitle
	asCapitals
	firstList
)

func loadLexicon(folder fs.FS, lists map[string][][]string) (*lexicon, error) {
	l := &lexicon{byKey: map[uint64]*word{}, columns: firstList}
	for _, kind := range listKinds {
		l.columns += len(lists[kind])
	}
	if err := readAll(folder, "vectors.txt", l.parseVectors); err != nil {
		return nil, err
	}
	column := l.vector + firstList
	for _, kind := range listKinds {
		for _, list := range lists[kind] {
			l.addList(kind, list, column)
			column++
		}
	}
	err := readAll(folder, "frequency.txt", func(content []byte) error {
		for rank, text := range strings.Fields(string(content)) {
			key, _ := keyOf(text)
			w, column := l.byKey[key], asTitle
			if w == nil {
				continue
			}
			if text == w.text {
				column = asLower
			} else if text == strings.ToUpper(text) {
				column = asCapitals
			}
			w.facts[l.vector+column], w.rank = max(w.facts[l.vector+column], commonness(rank)), min(w.rank, rank)
		}
		return nil
	})
	slices.SortStableFunc(l.words, func(a, b *word) int { return a.rank - b.rank })
	return l, err
}

// commonness falls from about 2 for the first word of a list to 0 for the millionth.
func commonness(rank int) float32 { return float32(max(0, math.Log(1e6/float64(rank+50))/5)) }

// parseVectors reads lines of a word and its numbers, as GloVe writes them.
func (l *lexicon) parseVectors(content []byte) error {
	n := 0
	for line := range strings.Lines(string(content)) {
		fields := strings.Fields(line)
		if n++; n == 1 {
			l.vector = max(1, len(fields)-1)
			l.columns += l.vector
		}
		if len(fields) != l.vector+1 {
			return fmt.Errorf("line %d: want a word and %d numbers", n, l.vector)
		}
		w := l.add(fields[0])
		if w == nil {
			continue
		}
		w.facts[l.vector+hasVector] = 0.5
		for k, field := range fields[1:] {
			x, err := strconv.ParseFloat(field, 32)
			if err != nil {
				return fmt.Errorf("line %d: %w", n, err)
			}
			w.facts[k] = float32(x)
		}
	}
	return nil
}

func (l *lexicon) addList(kind string, list []string, column int) {
	const commonGivenNames = 5000
	for rank, item := range list {
		if w := l.add(item); w != nil {
			w.facts[column], w.rank = max(w.facts[column], commonness(rank)/2), min(w.rank, 3*rank)
			w.product = w.product || kind == "product"
			w.named = w.named || kind == "given" || kind == "surname"
			w.given = w.given || kind == "given" && rank < commonGivenNames && len(item) > 2 && item[0] < utf8.RuneSelf
		}
	}
}

// markFrequent gives the words that most often stand beside another features of their own.
func (l *lexicon) markFrequent(examples []*example) {
	const most = 1000
	counts := map[*word]int{}
	for _, e := range examples {
		for k, w := range e.words {
			if w != nil && k != model.Centre && l.isOrdinary(w) {
				if counts[w]++; e.name {
					counts[w] += 30
				}
			}
		}
	}
	words := slices.Clone(l.words)
	slices.SortStableFunc(words, func(a, b *word) int { return counts[b] - counts[a] })
	for _, w := range words[:min(most, len(words))] {
		w.frequent = counts[w] > 0
	}
}
