// Package chain is the token that tells the gateway where a call came from.
//
// A chain is handed to peers, so it is encrypted as well as authenticated. It
// opens only for the workspace and the agent that it was sent to.
package chain

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/base/varint"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// Purpose names the data key that protects chains.
const Purpose keyring.Purpose = "chain"

const (
	format       = 2                           // format 1 ends with Hop, before its ancestry
	maxWithAbove = 740                         // bytes, before the tag and base64 make them 1 KB
	nonceSize    = chacha20poly1305.NonceSizeX // long enough to draw at random for every hop
	maxBytes     = 8 << 10

	// maxAuthorityBytes bounds the authority that a token holds. Leaving an entry out
	// can only narrow what rules allow.
	maxAuthorityBytes = 1 << 10
)

var encoding = base64.RawURLEncoding.Strict()

// A Chain is what an agent's calls inherit from the call that it is serving.
type Chain struct {
	Ancestry Ancestry `json:"ancestry,omitzero"` // ending with the holder
	Session  string   `json:"session,omitzero"`
	Root     string   `json:"root,omitzero"`  // of the holder's tree, if it has one
	Hop      string   `json:"hop,omitzero"`   // the holder's place in that tree
	Trace    string   `json:"trace,omitzero"` // the trace ID, as it was recorded

	Caller    string    `json:"caller,omitzero"`    // the root caller's name
	Authority []string  `json:"authority,omitzero"` // that the holder's tree gives it
	User      call.User `json:"user,omitzero"`

	// Above holds the keys of that place's ancestors, so that they can be read along
	// with it. A token leaves them out if they would take it past 1 KB.
	Above []uint64 `json:"-"`
}

// A Mint makes and opens chains.
type Mint struct {
	ring    *keyring.Keyring
	ciphers sync.Map // by key ID
	store   store.Store
	claims  *lru.Cache[string, rawjson.Value] // known to be in the store, by name
}

// NewMint returns the mint whose keys are in ring, and which keeps large claims in s.
func NewMint(s store.Store, ring *keyring.Keyring) *Mint {
	claims, _ := lru.New[string, rawjson.Value](defaults.CachedClaims) // it fails only below one
	return &Mint{ring: ring, store: s, claims: claims}
}

// Encrypt returns the token for a chain. No two are alike.
func (m *Mint) Encrypt(ctx context.Context, c Chain, workspace, agent string, expires time.Time) (string, error) {
	key, err := m.ring.Current(ctx, Purpose)
	if err != nil {
		return "", err
	}
	claims, err := m.packClaims(ctx, key, workspace, c.User.Claims, expires)
	if err != nil {
		return "", err
	}
	b := make([]byte, nonceSize, 192+len(claims)+len(c.Session)+len(c.Root)+len(c.Hop)+len(c.Trace)+linkSize*len(c.Ancestry))
	rand.Read(b)
	b = binary.BigEndian.AppendUint64(append(b, format), uint64(expires.Unix()))
	b = varint.AppendBytes(b, c.Session, c.Root, c.Hop, c.Trace, c.Caller, joinAuthority(c.Authority))
	b = varint.AppendBytes(b, c.User.Issuer, c.User.Subject, c.User.Recorded, claims)
	if len(b)+8*len(c.Above)+linkSize*len(c.Ancestry) >= maxWithAbove {
		c.Above = nil
	}
	b = append(b, byte(len(c.Above)))
	for _, key := range c.Above {
		b = binary.BigEndian.AppendUint64(b, key)
	}
	b = c.Ancestry.appendTo(b)
	b = m.cipher(key).Seal(b[:nonceSize], b[:nonceSize], b[nonceSize:], binding(workspace, agent))
	token := append(strconv.AppendUint(make([]byte, 0, 512), key.ID, 10), '.')
	return string(encoding.AppendEncode(token, b)), nil
}

// Decrypt returns the chain in a token that the agent presents.
func (m *Mint) Decrypt(ctx context.Context, token, workspace, agent string, now time.Time) (Chain, error) {
	number, text, _ := strings.Cut(token, ".")
	id, err := strconv.ParseUint(number, 10, 32)
	if err != nil || number[0] == '0' || len(text) > maxBytes {
		return Chain{}, errInvalid()
	}
	b, err := encoding.DecodeString(text)
	if err != nil || len(b) < nonceSize || encoding.EncodedLen(len(b)) != len(text) {
		return Chain{}, errInvalid()
	}
	key, err := m.ring.Key(ctx, Purpose, id)
	if errors.Is(err, keyring.ErrNotAuthentic) {
		return Chain{}, errInvalid()
	} else if err != nil {
		return Chain{}, err
	}
	b, err = m.cipher(key).Open(b[nonceSize:nonceSize], b[:nonceSize], b[nonceSize:], binding(workspace, agent))
	if err != nil || b[0] > format {
		return Chain{}, errInvalid()
	}
	if now.Unix() >= int64(binary.BigEndian.Uint64(b[1:])) {
		return Chain{}, refusal.ChainExpired.New("the chain has expired")
	}
	r := varint.NewReader(b[9:]) // the data is authenticated, so it is well formed
	c := Chain{Session: string(r.Bytes()), Root: string(r.Bytes()), Hop: string(r.Bytes())}
	if b[0] > 1 {
		c.Trace, c.Caller = string(r.Bytes()), string(r.Bytes())
		if authority := r.Bytes(); len(authority) > 0 {
			c.Authority = strings.Split(string(authority), "\n")
		}
		c.User = call.User{Issuer: string(r.Bytes()), Subject: string(r.Bytes()), Recorded: string(r.Bytes())}
		if c.User.Claims, err = m.unpackClaims(ctx, r.Bytes()); err != nil {
			return Chain{}, err
		}
		for range r.Fixed(1)[0] {
			c.Above = append(c.Above, binary.BigEndian.Uint64(r.Fixed(8)))
		}
	}
	c.Ancestry = decodeAncestry(r.Fixed(r.Len()))
	return c, nil
}

// joinAuthority puts each entry on a line. None holds a control character.
func joinAuthority(entries []string) string {
	text := strings.Join(entries, "\n")
	if len(text) > maxAuthorityBytes {
		return text[:max(strings.LastIndex(text[:maxAuthorityBytes], "\n"), 0)]
	}
	return text
}

func errInvalid() error {
	return refusal.ChainInvalid.New("the chain is not one that this workspace sent to the key's agent")
}

func (m *Mint) cipher(key *keyring.Key) cipher.AEAD {
	aead, ok := m.ciphers.Load(key.ID)
	if !ok {
		aead, _ = chacha20poly1305.NewX(key.Derive("chain")) // the key is of the right size
		m.ciphers.Store(key.ID, aead)
	}
	return aead.(cipher.AEAD)
}

func binding(workspace, agent string) []byte {
	return append(varint.AppendBytes(make([]byte, 0, 2+len(workspace)+len(agent)), workspace), agent...)
}
