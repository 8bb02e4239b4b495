// Package function is what every Lambda function starts from: its settings,
// the AWS back ends, and the gateway built on them.
package function

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/control/approval"
	"github.com/hopgate/hopgate/shared/deploy/aws/apigw"
	"github.com/hopgate/hopgate/shared/deploy/aws/emf"
	"github.com/hopgate/hopgate/shared/deploy/aws/peers"
	"github.com/hopgate/hopgate/shared/deploy/gateway"
	"github.com/hopgate/hopgate/shared/port/blobs/s3blobs"
	"github.com/hopgate/hopgate/shared/port/egress"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
	"github.com/hopgate/hopgate/shared/port/timers"
	"github.com/hopgate/hopgate/shared/port/timers/sfntimers"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// idleConnection is short, so that an instance thawed after a long freeze
// does not write to a connection that AWS has closed meanwhile.
const idleConnection = 30 * time.Second

// An Instance is one running copy of a function.
type Instance struct {
	Settings
	AWS    aws.Config
	Store  *dynamostore.Store
	Keys   *kmskeys.Keys
	Mailer approval.Mailer // nil unless the function sets it

	traces       exporter
	largestReply int64
}

// Load reads the environment and sets up logging, without making any call. If
// it cannot, it ends the process.
func Load() *Instance {
	i, err := load()
	if err != nil {
		slog.Error("the function cannot start", "error", err)
		os.Exit(1)
	}
	slog.SetDefault(slog.New(emf.NewHandler(os.Stdout, i.Deployment)))
	return i
}

func load() (i *Instance, err error) {
	i = &Instance{largestReply: limitMemory()}
	if err := json.Unmarshal([]byte(os.Getenv(SettingsVariable)), &i.Settings, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("%s: %w", SettingsVariable, err)
	}
	// Lambda gives more CPU to a function that is starting than to a small one that is serving.
	_, _ = x509.SystemCertPool() // it is kept, and the first connection reports any error
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.IdleConnTimeout = dynamostore.FanOut, idleConnection
	})
	if i.AWS, err = config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(client)); err != nil {
		return nil, err
	}
	i.Store, i.Keys = dynamostore.New(i.AWS, i.Table), kmskeys.New(i.AWS, i.SigningKey, i.WrappingKey)
	i.traces, err = newExporter()
	return i, err
}

// Gateway assembles the gateway on the instance's back ends.
func (i *Instance) Gateway() *gateway.Gateway {
	roles := peers.New(i.AWS, i.WorkspaceRoles)
	return gateway.New(gateway.Options{
		Store: i.Store, Wrapper: i.Keys, PublicURL: i.PublicURL, NoStreaming: i.NoStreaming,
		Timers: sfntimers.New(i.AWS, i.StateMachines), Blobs: s3blobs.New(i.AWS, i.BlobBucket),
		LongestHold: defaults.LongestLambdaHold, LargestReply: i.largestReply,
		Egress: &egress.Guard{Rules: egress.Rules(i.Egress)},
		Signer: roles, Secret: roles.Secret, Observe: Observe,
		Mailer: i.Mailer, Tracer: i.traces.Tracer(),
	})
}

// Serve answers API Gateway with h. It never returns.
func (i *Instance) Serve(h http.Handler) {
	adapt := apigw.Streamed
	if i.Buffered {
		adapt = apigw.Buffered
	}
	lambda.Start(adapt(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer i.flush(r.Context())
		h.ServeHTTP(w, r)
	})))
}

// ServeRoutes is the whole of a function that only serves its routes.
func ServeRoutes(name api.Function) {
	i := Load()
	if name == api.MCP && i.Buffered { // a server's request for input would wait in the buffer, and the server for its answer
		i.NoStreaming = true
	}
	i.Serve(i.Gateway().Handler(name))
}

// RunStep answers the state machine of a kind of timer. It never returns.
func (i *Instance) RunStep(kind timers.Kind) {
	step := i.Gateway().Steps()[kind]
	lambda.Start(sfntimers.Handler(func(ctx context.Context, id string) (time.Time, error) {
		defer i.flush(ctx)
		return step(ctx, id)
	}, defaults.LambdaReserve))
}
