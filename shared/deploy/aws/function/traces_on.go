//go:build tracing

package function

import (
	"context"

	"github.com/hopgate/hopgate/shared/base/tracing"
)

func newExporter() (exporter, error) { return tracing.FromEnvironment(context.Background()) }
