package hop

import (
	"context"
	"encoding/base64"

	"github.com/hopgate/hopgate/shared/control/task"
)

// sealID returns the form in which an ID is stored if it will be needed again.
func (p *Pipeline) sealID(ctx context.Context, workspace, id string) (task.Sealed, error) {
	if id == "" {
		return "", nil
	}
	sealed, err := p.Guard.SealID(ctx, workspace, id)
	return task.Sealed(base64.RawStdEncoding.EncodeToString(sealed)), err
}

func (p *Pipeline) openID(ctx context.Context, workspace string, id task.Sealed) (string, error) {
	sealed, err := base64.RawStdEncoding.DecodeString(string(id))
	if id == "" || err != nil {
		return "", err
	}
	return p.Guard.OpenID(ctx, workspace, sealed)
}
