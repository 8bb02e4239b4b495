package archive_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/oklog/ulid/v2"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/base/schema"
)

func TestTheAthenaTableFindsTheFilesAndHasEachFieldOnce(t *testing.T) {
	statement, err := archive.AthenaTable("s3://kept-audit/")
	if err != nil {
		t.Fatal(err)
	}
	template := regexp.MustCompile(`'storage.location.template' = '(.*)'`).FindStringSubmatch(statement)[1]
	folder := strings.NewReplacer("${workspace}", "org:acme", "${day}", "2027-01-02").Replace(template)
	sealed := time.Date(2027, 1, 3, 1, 0, 0, 0, time.FixedZone("east", 2*3600))
	name, inFolder := strings.CutPrefix("s3://kept-audit/"+archive.Name("org:acme", sealed, 1, ulid.Make()), folder)
	if !inFolder || !regexp.MustCompile(`^\d[\w-]+\.jsonl\.gz$`).MatchString(name) {
		t.Errorf("Athena looks in %s, and the file is %s", folder, name)
	}
	for _, f := range schema.Fields(reflect.TypeFor[audit.Event]()) {
		if n := strings.Count(statement, "`"+f.Name+"`"); (n == 1) == (f.Name == "workspace") ||
			!regexp.MustCompile(`^[a-z][a-z\d_]*$`).MatchString(f.Name) {
			t.Errorf("%s is a column %d times, or cannot be one", f.Name, n)
		}
		if f.Type.Kind() == reflect.Struct && f.Type != reflect.TypeFor[time.Time]() {
			t.Errorf("%s is an object, which has no column type", f.Name)
		}
		if f.Type.Implements(reflect.TypeFor[json.Marshaler]()) && strings.Contains(statement, "`"+f.Name+"` bigint") {
			t.Errorf("%s writes its own JSON, which may not be a whole number", f.Name)
		}
	}
	for _, column := range []string{
		"`seq` bigint", "`time` string", "`latency_ms` double", "`money_usd` double",
		"`held` boolean", "`changed` array<string>", "`pii_request` map<string,bigint>",
	} {
		if !strings.Contains(statement, column) {
			t.Errorf("the statement lacks %s", column)
		}
	}
	for _, bucket := range []string{"", "Upper", "a/prefix", "quote'd"} {
		if _, err := archive.AthenaTable(bucket); err == nil {
			t.Errorf("%q was taken for a bucket", bucket)
		}
	}
}
