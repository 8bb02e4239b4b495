package hop

import (
	"context"
	"encoding/base64"

	"github.com/hopgate/hopgate/shared/control/task"
)

// encryptID returns the form in which an ID is stored if it will be needed again.
func (p *Pipeline) encryptID(ctx context.Context, workspace, id string) (task.Encrypted, error) {
	if id == "" {
		return "", nil
	}
	encrypted, err := p.Guard.EncryptID(ctx, workspace, id)
	return task.Encrypted(base64.RawStdEncoding.EncodeToString(encrypted)), err
}

func (p *Pipeline) decryptID(ctx context.Context, workspace string, id task.Encrypted) (string, error) {
	encrypted, err := base64.RawStdEncoding.DecodeString(string(id))
	if id == "" || err != nil {
		return "", err
	}
	return p.Guard.DecryptID(ctx, workspace, encrypted)
}
