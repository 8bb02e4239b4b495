package admin

import (
	"context"
	"strings"
	"time"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// Operations on operators. All but two name no workspace, so they take an
// admin of every workspace, who has no higher right to gain.
var (
	WhoAmI = define("GET", "/me", everyone, (*Service).whoAmI,
		"Show the caller's own name and roles")
	ListOperators = define("GET", "/operators", admins, (*Service).listOperators,
		"List named tokens, and the people who have signed in")
	CreateOperator = define("POST", "/operators", admins, (*Service).createOperator,
		"Create a named token, and show it once")
	RevokeOperator = define("POST", "/operators/{name}/revoke", admins, onAccount((*operator.Directory).Revoke),
		"Shut an operator out, and end their sessions")
	RestoreOperator = define("POST", "/operators/{name}/restore", admins, onAccount((*operator.Directory).Restore),
		"Let a revoked person sign in again")
	IdentifyOperator = define("GET", "/workspaces/{workspace}/operators/{id}", auditors, (*Service).identifyOperator,
		"Say who an operator in the workspace's audit events is")

	ShowProvider = define("GET", "/sso", admins, (*Service).showProvider,
		"Show the sign-in provider's settings")
	SetProvider = define("PUT", "/sso", admins, (*Service).setProvider,
		"Set the sign-in provider, which ends the sessions begun through it")
	RemoveProvider = define("DELETE", "/sso", admins, (*Service).removeProvider,
		"Remove the sign-in provider")
)

// Operators returns the directory, from which the console takes its sessions.
func (s *Service) Operators() *operator.Directory { return s.operators }

func (*Service) whoAmI(_ context.Context, by Operator, _ struct{}) (Operator, error) { return by, nil }

// OperatorInfo describes an account.
type OperatorInfo struct {
	operator.Account
	Status string `json:"status"` // active, expired or revoked
}

func describeAccount(a operator.Account) OperatorInfo { return OperatorInfo{a, a.Status(time.Now())} }

func (s *Service) listOperators(ctx context.Context, _ Operator, in Paging) (Page[OperatorInfo], error) {
	accounts, err := fill(in.Limit, s.operators.Accounts(ctx, in.From), func(a operator.Account) string { return a.Name })
	return describePage(accounts, describeAccount), err
}

// CreatedOperator is a new account and its token, which is never shown again.
type CreatedOperator struct {
	operator.Account
	Token string `json:"token"`
}

func (s *Service) createOperator(ctx context.Context, by, in Operator) (CreatedOperator, error) {
	account, token, err := s.operators.Issue(ctx, by, in)
	return CreatedOperator{account, token}, err
}

// OperatorName is the input of an operation on one account.
type OperatorName struct {
	Name string `json:"name"`
}

func onAccount(change func(*operator.Directory, context.Context, Operator, string) (operator.Account, error),
) func(*Service, context.Context, Operator, OperatorName) (OperatorInfo, error) {
	return func(s *Service, ctx context.Context, by Operator, in OperatorName) (OperatorInfo, error) {
		account, err := change(s.operators, ctx, by, in.Name)
		return describeAccount(account), err
	}
}

// An Identity says whom a name in an audit event stands for.
type Identity struct {
	Name   string `json:"name"`
	Person string `json:"person,omitzero"` // absent for a token
	Status string `json:"status"`
}

// identifyOperator answers only for those who can act in the workspace or have
// done so, which keeps one workspace from learning another's people.
func (s *Service) identifyOperator(ctx context.Context, _ Operator, in Named) (Identity, error) {
	account, err := s.operators.Account(ctx, in.ID)
	if err != nil {
		return Identity{}, err
	}
	known := in.Workspace == audit.Deployment || members.MetBy(account.Operator, in.Workspace)
	if !known {
		if known, err = s.hasActed(ctx, in.Workspace, account.Name); err != nil {
			return Identity{}, err
		} else if !known {
			return Identity{}, refusal.NotFound.New("there is no operator of that name")
		}
	}
	return Identity{account.Name, account.Person, account.Status(time.Now())}, nil
}

// ProviderInfo describes the sign-in provider.
type ProviderInfo struct {
	operator.Provider
	RedirectURL string `json:"redirect-url"` // to register with the provider
}

// NewProvider is a provider to set.
type NewProvider struct {
	operator.Provider
	ClientSecret string `json:"client-secret,omitzero"` // if absent, the one stored for this issuer and client is kept
}

// ConsoleURL returns where browsers reach the console.
func (s *Service) ConsoleURL() string { return s.pipeline.PublicURL + "/console" }

func (s *Service) describeProvider(p operator.Provider, err error) (ProviderInfo, error) {
	return ProviderInfo{p, s.ConsoleURL() + operator.CallbackPath}, err
}

func (s *Service) showProvider(ctx context.Context, _ Operator, _ struct{}) (ProviderInfo, error) {
	return s.describeProvider(s.operators.Provider(ctx))
}

func (s *Service) setProvider(ctx context.Context, by Operator, in NewProvider) (ProviderInfo, error) {
	return s.describeProvider(in.Provider, s.operators.SetProvider(ctx, by, in.Provider, strings.TrimSpace(in.ClientSecret)))
}

func (s *Service) removeProvider(ctx context.Context, by Operator, _ struct{}) (ProviderInfo, error) {
	return s.describeProvider(s.operators.RemoveProvider(ctx, by))
}
