package pii

// isCard takes any number that passes the Luhn check after a word for a card.
// One number in ten passes by chance, so elsewhere it must also be one that a
// network issues.
func (s *Scanner) isCard(n *number, c context) bool {
	d := n.value()
	if len(d) < 12 || !groupedAsCard(n) || !luhn(d) {
		return false
	}
	if c.says(cardCue) {
		return atoi(d[:12]) > 0
	}
	if n.n > 1 {
		return issued(d) && (!n.among || n.separator() != ' ' || !s.inColumns(n))
	}
	negative := s.before(n.start, 1) == '-' && !is(s.before(n.start, 2), letter)
	return issued(d) && len(d) <= 16 && (len(d) > 13 || !isBarcode(d)) && !negative && !c.says(otherCue|versionCue)
}

func groupedAsCard(n *number) bool {
	if n.n == 1 || n.shaped(4, 6, 5) || n.shaped(4, 6, 4) {
		return true
	}
	for _, g := range n.groups[:n.n-1] {
		if g.length != 4 {
			return false
		}
	}
	return n.last().length <= 4 && n.separator() != 0
}

// inColumns reports whether a further group of four digits stands on either side.
func (s *Scanner) inColumns(n *number) bool {
	end, behind := n.last().end, trimEnd(s.behind(n.start), blank)
	return s.at(end) == ' ' && s.run(end+1, digit, 5) == end+5 && !is(s.at(end+5), urlSafe) && s.at(end+5) != '/' ||
		len(behind)-len(trimEnd(behind, urlSafe)) == 4 && len(behind)-len(trimEnd(behind, digit)) == 4
}

// issued reports whether a network issues numbers of this prefix and length.
func issued(d []byte) bool {
	prefix, length := atoi(d[:4]), len(d)
	for _, r := range [...]struct{ from, to, shortest, longest int }{
		{4000, 4999, 16, 19}, {4000, 4999, 13, 13}, // Visa
		{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
		{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
		{3000, 3059, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
		{3500, 3599, 16, 19}, {2131, 2131, 15, 15}, {1800, 1800, 15, 15}, // JCB
		{5000, 5099, 16, 19}, {5600, 6999, 16, 19}, // Maestro, Discover, UnionPay, RuPay
		{2200, 2204, 16, 19}, // Mir
	} {
		if r.from <= prefix && prefix <= r.to && r.shortest <= length && length <= r.longest {
			return true
		}
	}
	return false
}
