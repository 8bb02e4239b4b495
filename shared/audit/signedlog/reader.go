package signedlog

import (
	"context"
	"errors"

	"github.com/hopgate/hopgate/shared/port/blobs"
	"github.com/hopgate/hopgate/shared/port/store"
)

// Errors that callers branch on.
var (
	ErrEmpty  = errors.New("the workspace has no sealed events")
	ErrNoKeys = errors.New("the sealer has not run yet, so there is no public key")
	ErrNoHop  = errors.New("the workspace has no sealed events of that hop")
	ErrHopID  = errors.New("a hop ID is the 26 letters and digits of the X-Hopgate-Hop-Id header")
	ErrFrom   = errors.New("an export can continue only from the start of a batch that is still kept")
)

// A Reader reads chains. It needs to read [Space] and the inbox, and writes nothing.
type Reader struct {
	// Archive is where exports and receipts find what has left the store. It is nil if there is none.
	Archive blobs.Archive

	store  store.Store
	sealed sealedIDs
}

// NewReader returns a reader. It does no I/O.
func NewReader(s store.Store) *Reader { return &Reader{store: s} }

// Workspaces returns the workspaces that have chains, in order.
func (r *Reader) Workspaces(ctx context.Context) ([]string, error) {
	var names []string
	for item, err := range r.store.Query(ctx, store.Range{Partition: workspacesPartition}) {
		if err != nil {
			return nil, err
		}
		names = append(names, item.Sort)
	}
	return names, nil
}

// PublicKeys returns every key that has signed for the deployment as one PEM file, or [ErrNoKeys].
func (r *Reader) PublicKeys(ctx context.Context) ([]byte, error) {
	var file []byte
	for item, err := range r.store.Query(ctx, store.Range{Partition: keysPartition}) {
		if err != nil {
			return nil, err
		}
		file = append(file, item.Value...)
	}
	if file == nil {
		return nil, ErrNoKeys
	}
	return file, nil
}

// Latest returns the line of a workspace's newest checkpoint, or [ErrEmpty].
func (r *Reader) Latest(ctx context.Context, workspace string) ([]byte, error) {
	head, err := r.head(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return head.Line(), nil
}

func (r *Reader) head(ctx context.Context, workspace string) (*link, error) {
	head, err := readHead(ctx, r.store, workspace)
	if err == nil && !head.exists() {
		return nil, ErrEmpty
	}
	return head, err
}
