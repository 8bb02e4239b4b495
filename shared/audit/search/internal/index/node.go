package index

// The index is a tree over sequence numbers. A leaf covers 16 runs of 16
// events, and each node above it 16 nodes. For each term a node lists the
// children that hold it, so a search descends only where there are matches.
//
// A node is built once, when its last event is sealed, and from the chain
// alone. Building it again, or twice at once, therefore changes nothing.
const (
	Fanout     = 16
	Levels     = 4 // a top node covers 1,048,576 events
	LeafEvents = Fanout * Fanout
)

// A Node is a place in the tree.
type Node struct {
	Level  int
	Number uint64
}

// NodeOf returns the node of a level that covers a seq.
func NodeOf(level int, seq uint64) Node { return Node{level, (seq - 1) / Node{Level: level}.events()} }

// Completed returns the nodes whose last event is in a range, children before parents.
func Completed(first, last uint64) (nodes []Node) {
	for level := range Levels {
		for n := NodeOf(level, first); n.Last() <= last; n.Number++ {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (n Node) events() uint64 { return LeafEvents << (4 * n.Level) }

// First returns the first seq that the node covers.
func (n Node) First() uint64 { return n.Number*n.events() + 1 }

// Last returns the last seq that the node covers.
func (n Node) Last() uint64 { return (n.Number + 1) * n.events() }

// Child returns one of the nodes below this one, which is not a leaf.
func (n Node) Child(i int) Node { return Node{n.Level - 1, n.Number*Fanout + uint64(i)} }

// ChildOf returns the child that covers a seq, and the range that it covers.
func (n Node) ChildOf(seq uint64) (child Children, first, last uint64) {
	size := n.events() / Fanout
	i := (seq - n.First()) / size
	first = n.First() + i*size
	return 1 << i, first, first + size - 1
}

// Shards returns how many items the node's terms are spread over, so that
// looking one up reads a few kilobytes at any level.
func (n Node) Shards() int { return 1 << (4 * n.Level) }

func (n Node) shardOf(t term) int { return int(uint64(t) >> (32 - 4*n.Level)) }

// Children is a set of a node's children, a bit for each.
type Children uint16
