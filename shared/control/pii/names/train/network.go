package main

import (
	"math"
	"math/rand/v2"

	"github.com/hopgate/hopgate/shared/control/pii/names/model"
)

// How fast each part learns at the start, and how often a part of an example is
// hidden so that the network does not lean on it.
const (
	rate        = 0.02
	squeezeRate = 0.004
	ownRate     = 0.05
	decay       = 0.002
	hideWord    = 0.04
	hideOwn     = 0.3
	hideFeature = 0.1
)

type (
	units   = [model.Hidden]float32
	numbers = [model.Dimensions]float32
)

// A network is the model in floating point, with the layer that makes the lexicon.
type network struct {
	lexicon *lexicon
	squeeze [model.Dimensions][]float32 // from a word's facts to its numbers
	rows    []units
	pushed  []float32 // for each row, the sum of its squared gradients
	output  units
	bias    float32
}

func newNetwork(r *rand.Rand, l *lexicon) *network {
	n := &network{lexicon: l, rows: make([]units, model.Rows), pushed: make([]float32, model.Features), bias: -2}
	randomize := func(weights []float32, scale float64) {
		for k := range weights {
			weights[k] = float32(r.NormFloat64() * scale)
		}
	}
	for k := range n.squeeze {
		n.squeeze[k] = make([]float32, l.columns)
		randomize(n.squeeze[k], 0.05)
	}
	for k := model.Features; k < model.Rows; k++ {
		randomize(n.rows[k][:], 0.15)
	}
	randomize(n.output[:], 0.3)
	return n
}

// describe returns a word's numbers, each between -1 and 1.
func (n *network) describe(w *word, withOwn bool) (x numbers) {
	for k := range x {
		sum := dot(n.squeeze[k], w.facts)
		if withOwn {
			sum += w.own[k]
		}
		x[k] = sum / float32(math.Sqrt(float64(1+sum*sum)))
	}
	return x
}

// A pass is what the network worked out for one example.
type pass struct {
	words    [model.Width]*word
	inputs   [model.Width]numbers
	withOwn  bool
	features []uint16
	hidden   units
}

// forward returns the log odds of a name, with parts of the example hidden at random.
func (n *network) forward(r *rand.Rand, e *example, p *pass) float32 {
	var entries [model.Width]model.Entry
	p.withOwn = r.Float32() >= hideOwn
	for k, w := range e.words {
		// Only a capitalized word or a rare one is ever unknown.
		if w == nil || !w.frequent && e.window.Words[k].Shape != model.Initial && w.rank > 3000 && r.Float32() < hideWord {
			continue
		}
		p.words[k], p.inputs[k], entries[k] = w, n.describe(w, p.withOwn), 1
		if w.frequent && r.Float32() >= 2*hideFeature {
			entries[k] = model.Frequent
		}
		first := model.InputRow(k, e.window.Words[k].Shape)
		for d, x := range p.inputs[k] {
			addScaled(p.hidden[:], x, n.rows[first+d][:])
		}
	}
	p.features = e.window.Features(p.features, &entries)
	for _, row := range p.features {
		addScaled(p.hidden[:], 1, n.rows[row][:])
	}
	for h := range p.hidden {
		p.hidden[h] = max(0, p.hidden[h])
	}
	return n.bias + dot(n.output[:], p.hidden[:])
}

// learn takes one step of gradient descent, of a given share of the full size,
// and returns the example's loss.
func (n *network) learn(r *rand.Rand, e *example, step float32) float64 {
	const negligible = 0.002
	p := pass{features: make([]uint16, 0, model.MostFeatures)}
	miss := 1 / (1 + math.Exp(float64(n.forward(r, e, &p)))) // the chance given to "no name"
	push := float32(miss)
	if !e.name {
		miss = 1 - miss
		push = -float32(miss)
	}
	if e.easy = miss < negligible; e.easy {
		return miss
	}
	push *= step * e.weight
	var back units
	for h, active := range p.hidden {
		if active > 0 {
			back[h] = push * n.output[h]
		}
	}
	adjust := func(weights *units, by float32, towards *units) {
		keep := 1 - step*rate*decay
		for h := range weights {
			weights[h] = weights[h]*keep + by*towards[h]
		}
	}
	adjust(&n.output, rate*push/4, &p.hidden)
	n.bias += rate * push / 4
	for _, row := range p.features {
		// A feature that is seldom seen takes larger steps.
		n.pushed[row] += push * push
		adjust(&n.rows[row], rate*(0.3+6/float32(math.Sqrt(float64(4+n.pushed[row])))), &back)
	}
	for k, w := range p.words {
		if w == nil {
			continue
		}
		first := model.InputRow(k, e.window.Words[k].Shape)
		for d, x := range p.inputs[k] {
			slope := 1 - x*x
			g := dot(n.rows[first+d][:], back[:]) * slope * float32(math.Sqrt(float64(max(0, slope))))
			adjust(&n.rows[first+d], rate*x/2, &back)
			addScaled(n.squeeze[d], squeezeRate*g, w.facts)
			if p.withOwn {
				w.own[d] += ownRate * g
			}
		}
	}
	return -math.Log(max(1e-9, 1-miss))
}

func dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for k, x := range a {
		s0 += x * b[k]
	}
	return s0 + s1 + s2 + s3
}

func addScaled(sum []float32, by float32, b []float32) {
	for k, x := range b[:len(sum)] {
		sum[k] += by * x
	}
}
