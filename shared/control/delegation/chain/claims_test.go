package chain_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/base/rawjson"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/control/delegation/chain"
	"github.com/hopgate/hopgate/shared/port/keyring"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/protocol/call"
)

// watched is a store that notes every operation.
type watched struct {
	store.Store
	ops []store.Op
}

func (w *watched) Do(ctx context.Context, ops ...store.Op) error {
	w.ops = append(w.ops, ops...)
	return w.Store.Do(ctx, ops...)
}

func TestLargeClaimsReachAnotherProcessThroughTheStore(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	s, ring := &watched{Store: porttest.Store(t)}, keyring.New(porttest.Store(t), porttest.Keys(t))
	claims := new(rawjson.Object).Add("groups", rawjson.String(strings.Repeat("finance ", 1000))).Value()
	c, expires := chain.Chain{User: call.User{Subject: "ann", Claims: claims}}, now.Add(72*time.Hour)

	var token string
	first, second := chain.NewMint(s, ring), chain.NewMint(s, ring)
	for range 3 {
		var err error
		if token, err = first.Encrypt(ctx, c, "acme", "writer", expires); err != nil || len(token) > 1<<10 {
			t.Fatalf("the chain takes %d bytes, with the error %v", len(token), err)
		}
		if got, err := second.Decrypt(ctx, token, "acme", "writer", now); err != nil || got.User != c.User {
			t.Fatalf("the claims have %d of %d bytes, with the error %v", got.User.Claims.Len(), claims.Len(), err)
		}
	}
	if len(s.ops) != 2 {
		t.Fatalf("the store had %d operations; want one write and one read", len(s.ops))
	}
	if put := s.ops[0].(*store.Put); put.Expires.Before(expires) || strings.Contains(string(put.Value), "finance") {
		t.Errorf("the item is in the clear, or ends at %v, before its chain", put.Expires)
	}

	restored := chain.NewMint(porttest.Store(t), ring)
	if _, err := restored.Decrypt(ctx, token, "acme", "writer", now); !errors.Is(err, refusal.ChainExpired) {
		t.Errorf("without the item, the error is %v; want the chain to have expired", err)
	}
}
