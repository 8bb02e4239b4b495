//go:build aws && linux

package rig_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/signedlog"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/deploy/aws/peers"
	"github.com/hopgate/hopgate/shared/deploy/aws/sesmail"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

func TestEachPowerBelongsToOneFunctionAndTheRigNoticesAnother(t *testing.T) {
	ctx := t.Context()
	for _, f := range functions.All {
		config := shared.Function(string(f.Name)).Config()
		table := dynamostore.New(config, shared.Output("Table"))
		keys := kmskeys.New(config, shared.Output("SigningKey"), shared.Output("WrappingKey"))
		failure := func(_ []byte, err error) error { return err }
		for _, power := range []struct {
			what, whose string
			use         func() error
		}{
			{"sign", "sealer", func() error { return failure(keys.Sign(ctx, []byte("test"))) }},
			{"write a chain", "sealer", func() error { return table.Transact(ctx, &store.Put{Key: signedlog.Space.Key("test", "")}) }},
			{"drop an event", "sealer", func() error { return table.Do(ctx, &store.Delete{Key: audit.InboxSpace.Key("00", "test")}) }},
			{"write configuration", "admin", func() error { return table.Do(ctx, &store.Put{Key: registry.Space.Key("test", "")}) }},
			{"make the credentials' key", "admin", func() error {
				return failure(keys.Wrap(ctx, string(registry.CredentialPurpose), []byte("test")))
			}},
			{"make the links' key", "approvalstep", func() error { return failure(keys.Wrap(ctx, string(approval.LinkPurpose), []byte("test"))) }},
			{"rotate the links' key", "admin", func() error { return failure(keys.Generate(ctx, string(approval.LinkPurpose))) }},
			{"make a signing key", "sealer", func() error { _, err := keys.NewSuccessor(ctx); return err }},
			{"send mail", "approvalstep", func() error {
				return sesmail.New(config, "gateway@example.com").Mail(ctx, "ops@example.com", "Test", "Test")
			}},
			{"send mail as another", "", func() error {
				return sesmail.New(config, "other@example.com").Mail(ctx, "ops@example.com", "Test", "Test")
			}},
		} {
			err, noticed := power.use(), shared.TakeViolations()
			if may := string(f.Name) == power.whose; (err == nil) != may || (noticed == nil) != may {
				t.Errorf("the %s function tried to %s: %v, and the rig noticed %v", f.Name, power.what, err, noticed)
			}
		}
	}
}

func TestAWorkspaceReadsOnlyTheSecretsGrantedToIt(t *testing.T) {
	create := func(prefix string) string {
		name := prefix + rand.Text()
		if err := shared.Moto.Call(t.Context(), moto.SecretsManager, "CreateSecret",
			moto.Args{"Name": name, "SecretString": "value-of-" + name}, nil); err != nil {
			t.Fatal(err)
		}
		return name
	}
	using := func(workspace, secret string) *world {
		w := worldNamed(t, workspace, `{scheme: HTTP, credential-secret: "`+secret+`"}`)
		w.peer = func(rw http.ResponseWriter, r *http.Request) { // it names the secret, since the gateway would hide its value
			answer(strings.Replace(r.Header.Get("Authorization"), "Bearer value-of-", "opened with ", 1))(rw, r)
		}
		return w
	}
	granted, other := create("granted/"), create("other/")
	using("granted", granted).send(200, "opened with "+granted)
	using("granted", other).send(502, "the deployer must grant it")
	using("stranger", granted).send(502, "no AWS role")
	using("trusted", other).send(200, "opened with "+other)
	using("trusted", regexp.MustCompile(`arn:\S+`).FindString(shared.Output("OperatorToken"))).send(502, "the deployer must grant it")
	if strings.Contains(shared.Logs(), "value-of-") {
		t.Error("a secret is in the logs")
	}
}

var authorization = regexp.MustCompile(`Credential=([^/]+)/.*SignedHeaders=([^,]+),`)

// signedBy checks a request's signature as its service would, and returns its access key.
func signedBy(r *http.Request) string {
	claim := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	body, _ := io.ReadAll(r.Body)
	at, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if claim == nil || err != nil {
		return "nobody"
	}
	again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(body)))
	for name := range strings.SplitSeq(claim[2], ";") {
		if name != "host" && name != "content-length" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	sum := sha256.Sum256(body)
	key := aws.Credentials{AccessKeyID: claim[1], SecretAccessKey: rig.SecretKey, SessionToken: r.Header.Get("X-Amz-Security-Token")}
	err = v4.NewSigner().SignHTTP(r.Context(), key, again, hex.EncodeToString(sum[:]), "execute-api", "eu-west-1", at)
	if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
		return "a forger"
	}
	return claim[1]
}

func TestAWorkspaceSignsOnlyAsItsOwnRole(t *testing.T) {
	const auth = "{scheme: SIGV4, region: eu-west-1, service: execute-api}"
	w := worldNamed(t, "signer", auth)
	w.peer = func(rw http.ResponseWriter, r *http.Request) { answer(signedBy(r))(rw, r) }
	w.send(200, peers.RoleSuffix("signer"))

	w = worldNamed(t, "outsider", auth)
	w.peer = func(http.ResponseWriter, *http.Request) { t.Error("the peer was called") }
	w.send(502, "no AWS role")
}

func TestTheDoctorPassesASoundDeploymentAndNamesALowQuota(t *testing.T) {
	w := newWorld(t)
	w.wantHops(0) // the sealer has run
	report := must(w.cli("doctor"))(t)
	for _, check := range []string{"send", "card", "configuration", "data keys", "audit", "public keys", "backups", "expiry", "concurrency"} {
		if !regexp.MustCompile(`(?m)^` + check + ` +ok`).MatchString(report) {
			t.Errorf("%s did not pass:\n%s", check, report)
		}
	}
	shared.SetConcurrency(10)
	defer shared.SetConcurrency(1000)
	if report, err := w.cli("doctor"); err == nil || !regexp.MustCompile(`concurrency +FAILED .*Service Quotas`).MatchString(report) {
		t.Errorf("with a concurrency of 10, the doctor ended in %v:\n%s", err, report)
	}
}
