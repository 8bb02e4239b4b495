package pii

// couldBePhone knows national shapes that account numbers also have, but little else.
func couldBePhone(n *number) bool {
	d := n.value()
	switch {
	case n.among || n.groups[0].bracketed || !wellGrouped(n) || n.last().separator == '.':
		return false
	case n.n == 2 && n.groups[0].length == 1:
		return false
	case d[0] != '0':
		return n.n > 1 && n.groups[1].separator == ' ' && !isRound(n) && groupedAsMobile(n)
	case n.n == 1: // the commonest mobile prefixes
		return len(d) == 11 && d[1] == '7' || len(d) == 10 && (d[1] == '4' || d[1] == '6' || d[1] == '7')
	}
	return d[1] != '0' && n.groups[0].length <= 5 && groupedAfterTrunk(n)
}

// standsFree reports whether a number is neither the end of another token nor an account's.
func (s *Scanner) standsFree(n *number) bool {
	previous := s.before(n.start, 1)
	return (previous == ' ' || n.n > 1 && previous != ':' && !is(previous, mailbox)) &&
		!s.labelHas(n.start, "account", "acct", "routing", "policy")
}

func groupedAfterTrunk(n *number) bool {
	d, hyphens := n.value(), n.separator() == '-'
	switch len(d) {
	case 9:
		return n.shaped(2, 3, 4) || !hyphens && !n.shaped(3, 3, 3) && !n.shaped(3, 2, 4) && n.groups[0].length <= 4
	case 10, 11:
		return n.n == 2 && n.last().length >= 7
	case 12:
		return n.n == 2 && d[1] == '1' || n.shaped(4, 4, 4) && hyphens && d[1] == '8'
	}
	return false
}

// groupedAsMobile knows the groupings of countries that write no trunk prefix.
// Threes are left out, being thousands, and so are pairs, being lists.
func groupedAsMobile(n *number) bool {
	const largestByte = 255
	d, hyphen := n.value(), n.last().separator == '-'
	switch {
	case n.shaped(1, 3, 3, 2, 2):
		return d[0] == '8'
	case n.shaped(3, 4, 4):
		return d[0] == '1' && d[1] >= '3'
	case n.shaped(5, 5):
		return d[0] >= '6' && string(d[:2]) != string(d[5:7])
	case n.shaped(2, 4, 4), n.shaped(2, 5, 4):
		return hyphen || d[0] > '2' && d[2] > '2'
	case n.shaped(3, 2, 2, 2), n.shaped(3, 3, 2, 2):
		return hyphen || atoi(d[:3]) > largestByte
	case n.shaped(2, 3, 2, 2):
		return hyphen || d[0] > '1' && atoi(d[2:5]) > largestByte
	}
	return n.shaped(2, 3, 4) && d[0] > '1'
}

// isRound reports whether nearly every group ends in 0, as in a list of sizes.
func isRound(n *number) bool {
	round := 0
	for _, g := range n.groups[:n.n] {
		if n.digits[g.total-1] == '0' {
			round++
		}
	}
	return round >= max(2, n.n-1)
}
