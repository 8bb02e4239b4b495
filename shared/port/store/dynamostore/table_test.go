package dynamostore_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// restored answers as a table does that has just turned active, and keeps the changes made to it.
func restored(description string, changes *strings.Builder) client {
	ready := time.Now().Add(6 * time.Second)
	return func(r *http.Request) (*http.Response, error) {
		_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		switch {
		case strings.HasPrefix(operation, "Describe"):
			return answer(200, `{"Table":{"TableName":"table","TableStatus":"ACTIVE"`+description+`}}`)(r)
		case operation == "UpdateContinuousBackups" && time.Now().Before(ready):
			return exception(400, "ContinuousBackupsUnavailableException", "")(r)
		}
		_, _ = io.Copy(changes, r.Body)
		return answer(200, `{"TableDescription":{"LatestStreamArn":"stream"}}`)(r)
	}
}

func TestAFreshlyRestoredTableGetsAllThatTheStacksOwnHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes strings.Builder
		if stream, err := open(restored("", &changes)).Equip(t.Context()); err != nil || stream != "stream" {
			t.Errorf("Equip = %q, %v", stream, err)
		}
		for _, want := range []string{`"AttributeName":"x"`, `"PointInTimeRecoveryEnabled":true`, `"DeletionProtectionEnabled":true`, `"NEW_IMAGE"`} {
			if !strings.Contains(changes.String(), want) {
				t.Errorf("%s is not among the changes %s", want, &changes)
			}
		}
	})
}

func TestAStreamThatCannotFeedTheSealerIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := restored(`,"StreamSpecification":{"StreamEnabled":true,"StreamViewType":"KEYS_ONLY"}`, new(strings.Builder))
		if _, err := open(table).Equip(t.Context()); err == nil || !strings.Contains(err.Error(), "KEYS_ONLY") {
			t.Errorf("Equip: %v; want the stream's kind named", err)
		}
	})
}
