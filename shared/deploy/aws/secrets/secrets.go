// Package secrets reads Secrets Manager through a short-lived cache.
package secrets

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/store"
)

// ErrEmpty is the error for a secret that holds no text.
var ErrEmpty = errors.New("the secret holds no text")

// A Reader reads secrets as one principal.
type Reader struct {
	client *secretsmanager.Client
	cached sync.Map // name or ARN → entry
}

type entry struct {
	value string
	until time.Time
}

// NewReader returns a reader. It does no I/O.
func NewReader(config aws.Config) *Reader {
	return &Reader{client: secretsmanager.NewFromConfig(config)}
}

// Read returns the text of the secret with the given name or ARN, without the
// byte order mark or final newline of a file that it was put from.
func (r *Reader) Read(ctx context.Context, id string) (string, error) {
	now := time.Now().Round(0) // the wall clock keeps running while Lambda is frozen
	if cached, ok := r.cached.Load(id); ok && now.Before(cached.(entry).until) {
		return cached.(entry).value, nil
	}
	ctx, cancel := store.Detach(ctx)
	defer cancel()
	out, err := r.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if err != nil {
		return "", err
	}
	value := strings.TrimSpace(strings.TrimPrefix(aws.ToString(out.SecretString), "\ufeff"))
	if value == "" {
		return "", ErrEmpty
	}
	r.cached.Store(id, entry{value, now.Add(defaults.SecretCache)})
	return value, nil
}
