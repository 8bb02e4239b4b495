// Package peers authenticates to peers with AWS's own means: SigV4 signatures
// and credentials kept in Secrets Manager.
//
// A workspace chooses its agents' endpoints, so a signature made as the
// function would let it act as the gateway. Both are therefore done as an IAM
// role of the workspace's own, which holds what the deployer granted it.
package peers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/deploy/aws/secrets"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// RoleSuffix ends the name of a workspace's role. It is a hash because role
// names are short and ignore case.
func RoleSuffix(workspace string) string {
	sum := sha256.Sum256([]byte(workspace))
	return hex.EncodeToString(sum[:16])
}

// Roles acts as workspaces' roles.
type Roles struct {
	config  aws.Config
	prefix  string
	signer  *v4.Signer
	assumed sync.Map // workspace → *role
}

type role struct {
	credentials aws.CredentialsProvider
	secrets     *secrets.Reader
}

// New returns the roles whose ARNs start with prefix. It does no I/O.
func New(config aws.Config, prefix string) *Roles {
	return &Roles{config: config, prefix: prefix, signer: v4.NewSigner()}
}

// Sign implements [peer.Signer].
func (r *Roles) Sign(ctx context.Context, target peer.Target, req *http.Request, body string) error {
	_, credentials, err := r.assume(ctx, target.Workspace)
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(body))
	payload := hex.EncodeToString(sum[:])
	if target.Auth.Service == "vpc-lattice-svcs" { // it refuses a signed body
		payload = "UNSIGNED-PAYLOAD"
		req.Header.Set("X-Amz-Content-Sha256", payload)
	}
	return r.signer.SignHTTP(ctx, credentials, req, payload, target.Auth.Service, target.Auth.Region, time.Now())
}

// Secret resolves an agent's credential-secret, which is a secret's name or ARN.
func (r *Roles) Secret(ctx context.Context, workspace, reference string) (string, error) {
	role, _, err := r.assume(ctx, workspace)
	if err != nil {
		return "", err
	}
	secret, err := role.secrets.Read(ctx, reference)
	switch {
	case errors.Is(err, secrets.ErrEmpty):
		return "", refusal.PeerAuthFailed.New("the agent's credential-secret holds no text")
	case err != nil:
		return "", refusal.PeerAuthFailed.New(
			"the agent's credential-secret cannot be read; it must exist, and the deployer must grant it to the workspace").Because(err)
	}
	return secret, nil
}

func (r *Roles) assume(ctx context.Context, workspace string) (*role, aws.Credentials, error) {
	known, ok := r.assumed.Load(workspace)
	if !ok {
		config := r.config.Copy()
		config.Credentials = aws.NewCredentialsCache(
			stscreds.NewAssumeRoleProvider(sts.NewFromConfig(r.config), r.prefix+RoleSuffix(workspace)),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
		known, _ = r.assumed.LoadOrStore(workspace, &role{config.Credentials, secrets.NewReader(config)})
	}
	role := known.(*role)
	credentials, err := role.credentials.Retrieve(ctx)
	if err != nil {
		err = refusal.PeerAuthFailed.New("the workspace has no AWS role to use; the deployer grants one under workspaces").Because(err)
	}
	return role, credentials, err
}
