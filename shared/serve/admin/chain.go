package admin

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
)

// Operations on the state of a workspace's chain.
var (
	ShowChain = define("GET", "/workspaces/{workspace}/audit/status", auditors, (*Service).showChain,
		"Show how far the chain is sealed")
	VerifyChain = define("POST", "/workspaces/{workspace}/audit/verify", auditors, (*Service).verifyChain,
		"Verify the whole chain as it is stored")
)

// sealingTime is how long a healthy sealer can take.
const sealingTime = 10 * time.Second

// ChainStatus is what a chain's newest checkpoint says. It is zero, but for
// Behind, until something is sealed.
type ChainStatus struct {
	LastSeq       uint64    `json:"last_seq"`
	PrunedThrough uint64    `json:"pruned_through"`
	Epoch         uint64    `json:"epoch"`
	KeyID         string    `json:"key_id,omitzero"`
	SealedAt      time.Time `json:"sealed_at,omitzero"`
	Behind        bool      `json:"behind"` // an event has waited longer than sealing should take

	// The archive has every event in this range. Both are zero if it has none.
	ArchivedFrom    uint64 `json:"archived_from"`
	ArchivedThrough uint64 `json:"archived_through"`
}

// requireChain refuses a name that is neither a workspace nor the deployment's own chain.
func (s *Service) requireChain(ctx context.Context, workspace string) (err error) {
	if workspace != audit.Deployment {
		_, err = s.registry.View(ctx, workspace)
	}
	return err
}

func (s *Service) showChain(ctx context.Context, _ Operator, in InWorkspace) (status ChainStatus, err error) {
	if err := s.requireChain(ctx, in.Workspace); err != nil {
		return status, err
	}
	if status.Behind, err = s.chains.Pending(ctx, in.Workspace, time.Now().Add(-sealingTime)); err != nil {
		return status, err
	}
	line, err := s.chains.Latest(ctx, in.Workspace)
	if errors.Is(err, signedlog.ErrEmpty) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	head, err := proof.ParseCheckpoint(line)
	if err != nil {
		return status, err
	}
	from, through, err := s.chains.Archived(ctx, in.Workspace)
	return ChainStatus{head.Last, head.PrunedThrough, head.Epoch, head.KeyID, head.Time, status.Behind, from, through}, err
}

// A Verification has a summary if the chain verifies, and otherwise a problem.
type Verification struct {
	Verified bool          `json:"verified"`
	Summary  proof.Summary `json:"summary,omitzero"`
	Problem  *proof.Error  `json:"problem,omitzero"`
}

// verifyChain takes the keys from the same store as the chain, so it finds
// damage, but not a rewrite by someone who could replace both.
func (s *Service) verifyChain(ctx context.Context, _ Operator, in InWorkspace) (v Verification, err error) {
	ctx, cancel := context.WithTimeout(ctx, defaults.VerifyTimeout)
	defer cancel()
	if _, err := s.awaitSealer(ctx, in.Workspace); err != nil {
		return v, err
	}
	pem, err := s.chains.PublicKeys(ctx)
	if err != nil {
		return v, chainError(err)
	}
	keys, err := proof.ParsePublicKeys(pem)
	if err != nil {
		return v, err
	}
	v.Summary, err = s.verifyExport(ctx, in.Workspace, keys)
	if v.Verified = err == nil; v.Verified || errors.As(err, &v.Problem) {
		return v, nil
	} else if ctx.Err() != nil {
		return v, refusal.Unsupported.New(
			"the chain is too long to verify in one request; use `hopgate audit export` and `hopgate audit verify`")
	}
	return v, chainError(err)
}

func (s *Service) verifyExport(ctx context.Context, workspace string, keys proof.Keys) (proof.Summary, error) {
	r, w := io.Pipe()
	var exporter sync.WaitGroup
	exporter.Go(func() {
		_, err := s.chains.Export(ctx, w, workspace, 0, 0)
		w.CloseWithError(err)
	})
	defer exporter.Wait()
	defer r.Close()
	return proof.Verify(r, keys, nil)
}
