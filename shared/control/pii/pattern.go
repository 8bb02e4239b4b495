package pii

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

type pattern struct {
	kind     Type
	anchored *regexp.Regexp
	first    [256]bool // the bytes that a match can start with
}

// AddPattern adds a type that an RE2 expression defines. It is tried wherever
// a word or a symbol starts, before the built-in types.
func (d *Detector) AddPattern(kind Type, expression string) error {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return err
	}
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0 {
			return errors.New(`^ and $ do not apply, since a value can be anywhere in a text; use \b`)
		}
	}
	p := &pattern{kind: kind}
	if p.anchored, err = regexp.Compile(`^(?:` + parsed.String() + `)`); err != nil {
		return err
	}
	if p.anchored.MatchString("") {
		return errors.New("it matches empty text")
	}
	p.markFirst(program, uint32(program.Start), map[uint32]bool{})
	for c, starts := range p.first {
		d.first[c] = d.first[c] || starts
	}
	d.patterns = append(d.patterns, p)
	return nil
}

// markFirst follows a program to the instructions that read its first character.
func (p *pattern) markFirst(program *syntax.Prog, pc uint32, seen map[uint32]bool) {
	if seen[pc] {
		return
	}
	seen[pc] = true
	switch inst := &program.Inst[pc]; inst.Op {
	case syntax.InstMatch, syntax.InstFail:
	case syntax.InstAlt, syntax.InstAltMatch:
		p.markFirst(program, inst.Out, seen)
		p.markFirst(program, inst.Arg, seen)
	case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
		p.markFirst(program, inst.Out, seen)
	default:
		beyondASCII := syntax.Flags(inst.Arg)&syntax.FoldCase != 0 || slices.ContainsFunc(inst.Rune, func(r rune) bool {
			return r >= utf8.RuneSelf
		})
		for c := range p.first {
			p.first[c] = p.first[c] || c >= utf8.RuneSelf && beyondASCII || inst.MatchRune(rune(c))
		}
	}
}
