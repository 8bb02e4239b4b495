package peers_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/hopgate/hopgate/shared/deploy/aws/peers"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/protocol/peer"
)

// roles stand on an STS that grants every role, and a Secrets Manager with one secret.
func roles(t *testing.T, secretJSON string) *peers.Roles {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "" {
			fmt.Fprintf(w, `{"SecretString":%s}`, secretJSON)
			return
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>role</SecretAccessKey>
			<SessionToken>role</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	t.Cleanup(server.Close)
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return peers.New(config, "arn:aws:iam::111122223333:role/hopgate-")
}

func TestTheBodyIsSignedExceptForVPCLattice(t *testing.T) {
	const body = `{"jsonrpc":"2.0"}`
	for service, want := range map[string]struct{ payload, header string }{
		"execute-api":      {fmt.Sprintf("%x", sha256.Sum256([]byte(body))), ""},
		"vpc-lattice-svcs": {"UNSIGNED-PAYLOAD", "UNSIGNED-PAYLOAD"},
	} {
		signed := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "https://agent.test/a2a", strings.NewReader(body))
		target := peer.Target{Workspace: "acme", Auth: peer.Auth{Service: service, Region: "eu-west-1"}}
		if err := roles(t, "").Sign(t.Context(), target, signed, body); err != nil {
			t.Fatal(err)
		}
		again, role := signed.Clone(t.Context()), aws.Credentials{AccessKeyID: "role", SecretAccessKey: "role", SessionToken: "role"}
		at, _ := time.Parse("20060102T150405Z", signed.Header.Get("X-Amz-Date"))
		err := v4.NewSigner().SignHTTP(t.Context(), role, again, want.payload, service, "eu-west-1", at)
		if err != nil || signed.Header.Get("Authorization") != again.Header.Get("Authorization") ||
			signed.Header.Get("X-Amz-Content-Sha256") != want.header {
			t.Errorf("%s got %v (%v); want the role's signature of %s", service, signed.Header, err, want.payload)
		}
	}
}

func TestASecretPutFromAFileIsItsTextAlone(t *testing.T) {
	if got, err := roles(t, `"\ufefftoken\r\n"`).Secret(t.Context(), "acme", "name"); err != nil || got != "token" {
		t.Errorf("Secret = %q, %v; want token", got, err)
	}
	if _, err := roles(t, `"\n"`).Secret(t.Context(), "acme", "name"); err == nil || !strings.Contains(err.Error(), "holds no text") {
		t.Errorf("a blank secret gave %v", err)
	}
}

// The signature is worked out here from the request as it arrived, as AWS does it.
func TestAnAgentCoreCallIsSignedWithItsSessionAndItsEscapedARN(t *testing.T) {
	const path, body = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-1%3A1%3Aruntime%2Fa-0/invocations", `{"jsonrpc":"2.0"}`
	const signed = "content-length;host;x-amz-date;x-amz-security-token;x-amzn-bedrock-agentcore-runtime-session-id"
	session := peer.NewRuntimeSession("a conversation")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		date := r.Header.Get("X-Amz-Date")
		canonical := fmt.Sprintf("POST\n%s\nqualifier=prod\ncontent-length:%d\nhost:%s\nx-amz-date:%s\nx-amz-security-token:role\n"+
			"x-amzn-bedrock-agentcore-runtime-session-id:%s\n\n%s\n%x",
			strings.ReplaceAll(r.URL.EscapedPath(), "%", "%25"), len(body), r.Host, date, session, signed, sha256.Sum256([]byte(body)))
		scope := date[:8] + "/eu-west-1/bedrock-agentcore/aws4_request"
		signature := []byte("AWS4role")
		for _, part := range append(strings.Split(scope, "/"),
			fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(canonical)))) {
			mac := hmac.New(sha256.New, signature)
			mac.Write([]byte(part))
			signature = mac.Sum(nil)
		}
		want := fmt.Sprintf("AWS4-HMAC-SHA256 Credential=role/%s, SignedHeaders=%s, Signature=%x", scope, signed, signature)
		if r.Header.Get("Authorization") != want || r.Header.Get(peer.RuntimeSessionHeader) != session || r.URL.EscapedPath() != path {
			t.Errorf("%s came with %v; want %s", r.RequestURI, r.Header, want)
		}
	}))
	defer server.Close()
	client := peer.New(&egress.Guard{Rules: egress.Rules{AllowHTTP: true, AllowLoopback: true}}, roles(t, ""))
	defer client.Close()
	target := peer.Target{
		Workspace: "acme", RuntimeSession: session, Auth: peer.Auth{Scheme: peer.SigV4, Service: "bedrock-agentcore", Region: "eu-west-1"},
	}
	response, err := client.Do(t.Context(), target, peer.Request{Method: http.MethodPost, URL: server.URL + path + "?qualifier=prod", Body: body})
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}
