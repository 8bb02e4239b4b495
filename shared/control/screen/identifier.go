package screen

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/hopgate/hopgate/shared/control/pii"
)

// builtIn finds the built-in types, whatever a workspace allows. An identifier has no
// sentence around it, which a name with no label needs to be told from a product's.
var builtIn = pii.Detector{OnlyLabelledNames: true}

// Identifier returns what to record for an identifier that a caller chose: id
// itself or, if it holds PII, a keyed hash that is stable within the workspace.
func (s *Screen) Identifier(ctx context.Context, workspace, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	w := newWalker()
	defer w.free()
	w.alone.Reset(&builtIn, id)
	if _, found := w.alone.Next(); !found {
		return id, nil
	}
	return s.hash(ctx, hashPrefix, workspace, id)
}

// User returns what to record for an issuer's subject: a keyed hash that is stable
// within the workspace.
func (s *Screen) User(ctx context.Context, workspace, issuer, subject string) (string, error) {
	return s.hash(ctx, "user:", workspace, issuer, subject)
}

func (s *Screen) hash(ctx context.Context, prefix string, parts ...string) (string, error) {
	key, err := s.keys.First(ctx, IdentifierPurpose)
	if err != nil {
		return "", err
	}
	return prefix + hex.EncodeToString(key.MAC(parts...)[:16]), nil
}

const hashPrefix = "pii:"

// IsHashed reports whether [Screen.Identifier] gave a hash in place of an identifier.
func IsHashed(recorded string) bool { return strings.HasPrefix(recorded, hashPrefix) }

// CheckIdentifiers refuses protocol identifiers that travel outside a document,
// such as the extensions that a header lists, as a request's would be.
func (r *Rules) CheckIdentifiers(ids ...string) error {
	w := newWalker()
	defer w.free()
	w.own = judge{rules: r, outbound: true}
	w.judge = &w.own
	for _, id := range ids {
		w.identifier(id)
	}
	return w.verdict()
}

// identifier records the values in a protocol identifier, which is never rewritten.
func (w *walker) identifier(id string) {
	w.alone.ResetIdentifier(&w.rules.detector, id)
	for span, ok := w.alone.Next(); ok; span, ok = w.alone.Next() {
		w.recordFixed(span.Type, "a protocol identifier, which")
	}
}
