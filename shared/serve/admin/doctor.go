package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/hopgate/hopgate/shared/base/defaults"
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
	everywhere := []Check{{"configuration", s.checkConfiguration}, {"data keys", s.checkKeys}, {"audit", s.checkSealing}}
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
