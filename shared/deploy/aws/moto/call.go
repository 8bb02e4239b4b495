//go:build aws

package moto

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
)

// A Service is one of the AWS APIs that speak JSON.
type Service struct{ name, target string }

// The services that tests set up by hand.
var (
	DynamoDB       = Service{"dynamodb", "DynamoDB_20120810"}
	Streams        = Service{"dynamodb", "DynamoDBStreams_20120810"}
	KMS            = Service{"kms", "TrentService"}
	StepFunctions  = Service{"states", "AWSStepFunctions"}
	SecretsManager = Service{"secretsmanager", "secretsmanager"}
)

// Args are the parameters of a call.
type Args = map[string]any

// Call makes a call in the service's own JSON, which is also the shape of its
// CloudFormation properties and of its Lambda events. The result may be nil.
func (s *Server) Call(ctx context.Context, service Service, operation string, args, result any) error {
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", service.target+"."+operation)
	request.Header.Set("Authorization", // moto routes by the scope and checks no signature
		fmt.Sprintf("AWS4-HMAC-SHA256 Credential=test/20260101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", Region, service.name))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch body, err = io.ReadAll(response.Body); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s: %s", operation, response.Status, body)
	case result == nil:
		return nil
	}
	return json.Unmarshal(body, result)
}
