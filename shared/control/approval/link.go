package approval

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/hopgate/hopgate/shared/port/keyring"
)

// A link's token is the approval's ID and the approver's, encrypted. The approval
// is one message in one workspace, and its deadline ends the link's power.

// LinkPath is where links lead, before the token.
const LinkPath = "/approve/"

var tokenEncoding = base64.RawURLEncoding.Strict()

func (s *Service) link(ctx context.Context, r *Record, approver string) (string, error) {
	encrypted, err := s.Depot.Keyring.Encrypt(ctx, LinkPurpose, []byte(r.ID+" "+approver))
	return s.PublicURL + LinkPath + tokenEncoding.EncodeToString(encrypted), err
}

// openLink returns the approval and the approver that a token names, or
// [ErrNotFound]. An approver who has been removed since has no link.
func (s *Service) openLink(ctx context.Context, token string) (r *Record, approver string, err error) {
	encrypted, err := tokenEncoding.DecodeString(token)
	if err != nil || strings.ContainsAny(token, "\r\n") { // which the decoder passes over
		return nil, "", ErrNotFound
	}
	names, err := s.Depot.Keyring.Decrypt(ctx, LinkPurpose, encrypted)
	if errors.Is(err, keyring.ErrNotAuthentic) {
		return nil, "", ErrNotFound
	} else if err != nil {
		return nil, "", err
	}
	id, approver, _ := strings.Cut(string(names), " ")
	if r, err = s.Get(ctx, id); err != nil {
		return nil, "", err
	}
	if current, err := s.Directory.Approver(ctx, r.Workspace, approver, false); current.ID == "" {
		return nil, "", cmp.Or(err, ErrNotFound)
	}
	return r, approver, nil
}
