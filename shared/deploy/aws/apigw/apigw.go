// Package apigw serves an [http.Handler] to a REST API's Lambda proxy
// integration, streamed or buffered.
package apigw

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/events"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// A Function is what [github.com/aws/aws-lambda-go/lambda.Start] takes. What it
// returns is the payload for API Gateway.
type Function func(context.Context, events.APIGatewayProxyRequest) (io.Reader, error)

// withReserve returns a context that ends early enough for a handler to record
// an outcome and answer before Lambda stops it.
func withReserve(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-defaults.LambdaReserve))
}

// run calls the handler and reports whether it returned rather than panicked.
// The instance survives a panic, as a server would.
func run(h http.Handler, w http.ResponseWriter, r *http.Request) (returned bool) {
	defer func() {
		switch value := recover(); value := value.(type) {
		case nil:
		case runtime.Error:
			slog.Error("a handler panicked", "panic", value.Error(), "stack", string(debug.Stack()))
		default: // the value could hold a caller's data
			slog.Error("a handler panicked", "panic", fmt.Sprintf("%T", value), "stack", string(debug.Stack()))
		}
	}()
	h.ServeHTTP(w, r)
	return true
}
