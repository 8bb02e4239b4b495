package proof

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A round is checkpoints of different workspaces that share one signature, over
// the root of a tree of their hashes. The tree always has the same depth, and
// random hashes fill its gaps, so a path does not tell how many others there were.
const (
	roundDepth = 7
	MaxRound   = 1 << roundDepth // checkpoints
)

// A Salt is the random part of a checkpoint's text. A checkpoint can be signed
// and then lose the race to be stored. The other checkpoints of its round still
// show its hash and signature, so without a salt anyone could guess its text
// and present it as a signed fork of the chain.
type Salt [16]byte

func (s Salt) String() string { return hex.EncodeToString(s[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (s Salt) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Salt) UnmarshalText(text []byte) error { return decodeHex(s[:], text) }

// JoinRound makes a round of 1 to [MaxRound] checkpoints that lack only their
// salts, paths and signature. They then all have the same [Checkpoint.SignedText].
func JoinRound(checkpoints ...*Checkpoint) {
	level := make([]Hash, len(checkpoints))
	for i, c := range checkpoints {
		rand.Read(c.Salt[:])
		level[i] = c.Hash()
	}
	for depth := range roundDepth {
		if len(level)%2 == 1 {
			var gap Hash
			rand.Read(gap[:])
			level = append(level, gap)
		}
		for i, c := range checkpoints {
			c.RoundPath[depth] = level[i>>depth^1]
		}
		for i := range len(level) / 2 {
			level[i] = pair(level[2*i], level[2*i+1])
		}
		level = level[:len(level)/2]
	}
}

// SignedText returns the bytes that the signature covers.
func (c *Checkpoint) SignedText() []byte {
	root := c.Hash()
	for _, sibling := range c.RoundPath {
		root = pair(root, sibling)
	}
	return fmt.Appendf(nil, "hopgate audit round v%d\n%s\n", c.Version, root)
}

// pair hashes two hashes as sorted lines, so that a path needs no position and
// a shell can follow it.
func pair(a, b Hash) Hash {
	if bytes.Compare(a[:], b[:]) > 0 {
		a, b = b, a
	}
	lines := make([]byte, 0, 2*(2*sha256.Size+1))
	lines = append(hex.AppendEncode(lines, a[:]), '\n')
	lines = append(hex.AppendEncode(lines, b[:]), '\n')
	return sha256.Sum256(lines)
}
