package admin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/hopgate/hopgate/shared/audit/search"
	"github.com/hopgate/hopgate/shared/protocol/peer"

	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/porttest"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// These cases go the console's way, or need the store. The black-box suite has the rest.

const rootToken = "the-root-token"

var acme = admin.InWorkspace{Workspace: "acme"}

func fileOf(agents int, host string) admin.Application {
	var file strings.Builder
	file.WriteString("workspaces:\n- id: acme\n  agents:\n")
	for i := range agents {
		fmt.Fprintf(&file, "  - {id: a%d, endpoint: 'https://%s/'}\n", i, host)
	}
	return admin.Application{File: file.String()}
}

func start(t testing.TB, s store.Store, agents int) *admin.Service {
	service := admin.New(gateway.New(gateway.Options{Store: s, Wrapper: porttest.Keys(t), Egress: new(egress.Guard)}).Pipeline,
		func(context.Context) (string, error) { return rootToken, nil })
	if _, err := service.Apply(t.Context(), admin.Root, fileOf(agents, "old.example")); err != nil {
		t.Fatal(err)
	}
	return service
}

func TestRunningAnOperationInProcessChecksTheRole(t *testing.T) {
	s := start(t, porttest.Store(t), 1)
	auditor := admin.Operator{Name: "a", Grants: []operator.Grant{{Role: operator.Auditor, Workspace: "acme"}}}
	if _, err := admin.ShowSettings.Run(t.Context(), s, auditor, acme); err != nil {
		t.Error(err)
	}
	for _, by := range []admin.Operator{auditor, {}, {Name: "root"}} {
		if _, err := admin.SuspendWorkspace.Run(t.Context(), s, by, acme); !errors.Is(err, refusal.OperatorForbidden) {
			t.Errorf("%+v: got %v; want a refusal", by, err)
		}
	}
}

func TestARefusedFormNamesItsField(t *testing.T) {
	edit := admin.AgentEdit{Workspace: "acme", Agent: registry.Agent{ID: "a0", Endpoint: "http://old.example/"}}
	_, err := admin.EditAgent.Run(t.Context(), start(t, porttest.Store(t), 1), admin.Root, edit)
	if problem, ok := errors.AsType[*field.Error](err); !ok || problem.Path != "endpoint" {
		t.Errorf("got %v; want an error at endpoint", err)
	}
}

// rekeyed is a store whose public keys have been replaced.
type rekeyed struct {
	store.Store
	pem []byte
}

func (r *rekeyed) Query(ctx context.Context, span store.Range) iter.Seq2[store.Item, error] {
	return func(yield func(store.Item, error) bool) {
		for item, err := range r.Store.Query(ctx, span) {
			if r.pem != nil && bytes.Contains(item.Value, []byte("PUBLIC KEY")) {
				item.Value = r.pem
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

func TestAChainThatDoesNotVerifyIsAnAnswer(t *testing.T) {
	db := &rekeyed{Store: porttest.Store(t)}
	s, sealer := start(t, db, 1), signedlog.NewSealer(db, porttest.Keys(t), search.NewIndexer(db), signedlog.Hooks{})
	other := porttest.Store(t)
	err := errors.Join(sealer.Init(t.Context()), sealer.Sweep(t.Context()),
		signedlog.NewSealer(other, porttest.Keys(t), search.NewIndexer(other), signedlog.Hooks{}).Init(t.Context()))
	if v, verifyErr := admin.VerifyChain.Run(t.Context(), s, admin.Root, acme); !v.Verified {
		t.Fatalf("got %+v, %v, %v; want it to verify", v, err, verifyErr)
	}
	if db.pem, err = signedlog.NewReader(other).PublicKeys(t.Context()); err != nil {
		t.Fatal(err)
	}
	if v, err := admin.VerifyChain.Run(t.Context(), s, admin.Root, acme); err != nil || v.Verified || v.Problem.Line == 0 {
		t.Errorf("got %+v, %v; want the first bad record", v, err)
	}
}

func TestOnlyAnAdminOfEveryWorkspaceRaisesTheLimitsOnCalls(t *testing.T) {
	s := start(t, porttest.Store(t), 1)
	own := admin.Operator{Name: "a", Grants: []operator.Grant{{Role: operator.Admin, Workspace: "acme"}}}
	for _, name := range []string{"max-open-calls", "max-plain-calls"} {
		for _, step := range []struct {
			by    admin.Operator
			limit int
			want  error
		}{
			{own, 900, refusal.OperatorForbidden}, {own, 10, nil}, {own, 250, nil},
			{admin.Root, 900, nil}, {own, 900, nil}, {own, 901, refusal.OperatorForbidden},
		} {
			_, err := s.Apply(t.Context(), step.by, admin.Application{
				File: fmt.Sprintf("workspaces: [{id: acme, limits: {%s: %d}}]", name, step.limit),
			})
			if !errors.Is(err, step.want) {
				t.Errorf("%s sets %s to %d: got %v; want %v", step.by.Name, name, step.limit, err, step.want)
			}
		}
	}
}

func TestTypedInCredentialsNeverShareAVariable(t *testing.T) {
	s := start(t, porttest.Store(t), 0)
	var variables []string
	for _, id := range []string{"a-b", "a.b"} {
		_, err := s.Apply(t.Context(), admin.Root, admin.Application{
			File: "workspaces: [{id: acme, agents: [{id: " + id + ", endpoint: 'https://a.example/', status: disabled}]}]",
		})
		before, showErr := admin.ShowAgent.Run(t.Context(), s, admin.Root, admin.Named{Workspace: "acme", ID: id})
		before.Auth.Scheme = peer.HTTP
		_, editErr := admin.EditAgent.Run(t.Context(), s, admin.Root, admin.AgentEdit{
			Workspace: "acme", Agent: before.Declared(), Credential: "for-" + id,
		})
		after, _ := admin.ShowAgent.Run(t.Context(), s, admin.Root, admin.Named{Workspace: "acme", ID: id})
		if err := errors.Join(err, showErr, editErr); err != nil {
			t.Fatal(err)
		}
		variables = append(variables, after.Auth.CredentialEnv)
	}
	if got := fmt.Sprint(variables); got != "[CREDENTIAL_A_B CREDENTIAL_A_B_2]" {
		t.Errorf("got %s", got)
	}
}

func TestAnOverlapEndsNoLaterThanItsKey(t *testing.T) {
	s, key := start(t, porttest.Store(t), 0), admin.Named{Workspace: "acme", ID: "k"}
	soon := time.Now().Add(time.Hour)
	_, err := admin.CreateKey.Run(t.Context(), s, admin.Root, admin.NewKey{Named: key})
	if rotated, rotateErr := admin.RotateKey.Run(t.Context(), s, admin.Root,
		admin.KeyRotation{Named: key, Expires: soon}); !rotated.OverlapEnds.Equal(soon) {
		t.Errorf("got %v, %v, %v; want %v", rotated.OverlapEnds, err, rotateErr, soon)
	}
}

func BenchmarkOperations(b *testing.B) {
	for _, agents := range []int{10, 1000, 10_000} {
		s, draft := start(b, porttest.Store(b), agents), fileOf(agents, "new.example")
		b.Run(fmt.Sprint("plan/", agents), func(b *testing.B) {
			for b.Loop() {
				if _, err := admin.Plan.Run(b.Context(), s, admin.Root, draft); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprint("agents-page/", agents), func(b *testing.B) {
			for b.Loop() {
				if _, err := admin.ListAgents.Run(b.Context(), s, admin.Root, admin.Paged{Workspace: "acme"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
