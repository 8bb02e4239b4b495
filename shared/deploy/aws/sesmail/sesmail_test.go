package sesmail_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/hopgate/hopgate/shared/deploy/aws/sesmail"
)

func TestARefusalIsNamedWithoutTheAddressThatSESQuotes(t *testing.T) {
	ses := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amzn-Errortype", "MessageRejected")
		http.Error(w, `{"message":"not verified: ops@example.com"}`, http.StatusBadRequest)
	}))
	defer ses.Close()
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &ses.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	err := sesmail.New(config, "gateway@example.com").Mail(t.Context(), "ops@example.com", "Subject", "Text")
	if err == nil || !strings.Contains(err.Error(), "MessageRejected") || strings.Contains(err.Error(), "@") {
		t.Errorf("got %v; want the code and no address", err)
	}
}
