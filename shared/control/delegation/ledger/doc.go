// Package ledger keeps the account of delegated work, by root.
//
// Each hop has three things in the store. Its [Node] holds the terms on which it
// was admitted. Its rows record what happened, and are only ever added. Its
// account is a log in one item, which every instance replays alike: it holds the
// hop's result, and a line for each child whose work is unfinished. One append
// to a parent's account both asks for a child's share of the limits and learns
// the answer. The root caller has an account too, the top, which holds the owner.
//
// A child's own account is the truth about it, and its line in the parent's
// account is a copy of its tally. Copies carry a version, so they can be sent
// twice or out of order, and whoever finds one out of date sends it again. Once
// all the work beneath a line has ended, the line is folded into a sum. That is
// why no item grows with the tree.
package ledger
