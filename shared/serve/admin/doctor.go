package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/port/jwks"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Doctor checks the deployment from inside.
var Doctor = define("GET", "/doctor", admins, (*Service).doctor,
	"Check the deployment")

// A Check looks at one thing. Its text says what it found, and its error what
// is wrong and what to do.
type Check struct {
	Name string
	Run  func(context.Context) (string, error)
}

// A Finding is the result of a check.
type Finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Examine runs the checks in order.
func Examine(ctx context.Context, checks ...Check) (findings []Finding) {
	for _, check := range checks {
		detail, err := check.Run(ctx)
		if err != nil {
			detail = err.Error()
		}
		findings = append(findings, Finding{check.Name, err == nil, detail})
	}
	return findings
}

func (s *Service) doctor(ctx context.Context, _ Operator, _ struct{}) ([]Finding, error) {
	everywhere := []Check{
		{"configuration", s.checkConfiguration}, {"data keys", s.checkKeys}, {"audit", s.checkSealing}, {"public keys", s.checkPublicKeys},
	}
	return Examine(ctx, append(everywhere, s.Checks...)...), nil
}

func (s *Service) checkConfiguration(ctx context.Context) (string, error) {
	views, err := s.registry.Workspaces(ctx)
	return fmt.Sprintf("workspaces: %d", len(views)), err
}

func (s *Service) checkKeys(ctx context.Context) (string, error) {
	return "the root key wraps and unwraps", s.pipeline.Keyring.Check(ctx, registry.CredentialPurpose)
}

func (s *Service) checkSealing(ctx context.Context) (string, error) {
	if _, err := s.chains.PublicKeys(ctx); err != nil {
		return "", fmt.Errorf("%w; on AWS it first runs within a minute of the deploy", err)
	}
	lag, err := s.chains.Lag(ctx)
	if err == nil && lag > defaults.SealingLagAlarm {
		err = fmt.Errorf("an event has waited %v to be sealed; read the sealer's log", lag.Round(time.Second))
	}
	return fmt.Sprintf("sealing is %v behind", lag.Round(time.Second)), err
}

// checkPublicKeys fetches the keys of every issuer and partner. Calls can go on for days
// under keys that were fetched earlier, so they do not show that a source is lost.
func (s *Service) checkPublicKeys(ctx context.Context) (string, error) {
	views, err := s.registry.Workspaces(ctx)
	if err != nil {
		return "", err
	}
	names := map[jwks.Source][]string{} // workspaces often share one
	for _, view := range views {
		for _, by := range view.Issuers {
			names[by.Keys()] = append(names[by.Keys()], "issuer "+by.ID+" of "+view.Workspace)
		}
		for _, partner := range view.Delegation.Partners {
			names[partner.Keys()] = append(names[partner.Keys()], "partner "+partner.Name+" of "+view.Workspace)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, 5*defaults.KeySetTimeout) // the other findings must not be lost to sources that hang
	defer cancel()
	fetcher := jwks.Cache{Client: s.pipeline.Egress.Transport(nil).Client()}
	var (
		group    errgroup.Group
		mu       sync.Mutex
		problems []string
	)
	group.SetLimit(64)
	for source, users := range names {
		group.Go(func() error {
			err := fetcher.Check(ctx, source)
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				problems = append(problems, fmt.Sprintf("%s: %v", strings.Join(users, ", "), err))
			}
			return err
		})
	}
	if group.Wait() != nil {
		slices.Sort(problems)
		return "", fmt.Errorf("check the URL of each, and that the gateway can reach it: %s", strings.Join(problems, "; "))
	}
	return fmt.Sprintf("key sets of issuers and partners: %d", len(names)), nil
}
