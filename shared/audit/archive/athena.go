package archive

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/base/money"
	"github.com/hopgate/hopgate/shared/base/schema"
)

// Athena works the partitions out from each query, so nothing has to register
// a new day or workspace. The SerDe would otherwise put PII types in lower case.
const athenaTable = `CREATE EXTERNAL TABLE IF NOT EXISTS hopgate_audit (
%[1]s
)
PARTITIONED BY (workspace string, day string)
ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe'
WITH SERDEPROPERTIES ('case.insensitive' = 'FALSE')
LOCATION 's3://%[2]s/'
TBLPROPERTIES (
  'projection.enabled' = 'true',
  'projection.workspace.type' = 'injected',
  'projection.day.type' = 'date',
  'projection.day.format' = 'yyyy-MM-dd',
  'projection.day.range' = '2026-01-01,NOW',
  'projection.day.interval' = '1',
  'projection.day.interval.unit' = 'DAYS',
  'storage.location.template' = 's3://%[2]s/` + workspaceFolder + `${workspace}/` + dayFolder + `${day}/'
);
`

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// IsBucket reports whether S3 could have a bucket of this name.
func IsBucket(name string) bool { return bucketName.MatchString(name) }

// A row is the members of an event's line, and those of a checkpoint's that a query could want.
type row struct {
	Seq uint64 `json:"seq"`
	audit.Event
	Epoch uint64 `json:"epoch"`
	First uint64 `json:"first_seq"`
	Last  uint64 `json:"last_seq"`
}

// AthenaTable returns the statement that defines a table over the archive in a
// bucket. It has a column for each field that this release's events have.
func AthenaTable(bucket string) (string, error) {
	if bucket = strings.TrimSuffix(strings.TrimPrefix(bucket, "s3://"), "/"); !IsBucket(bucket) {
		return "", fmt.Errorf("%q is not a bucket's name; give the stack's AuditArchive output", bucket)
	}
	var columns []string
	for _, f := range schema.Fields(reflect.TypeFor[row]()) {
		if f.Name != "workspace" { // Hive refuses a column with the name of a partition
			columns = append(columns, "  `"+f.Name+"` "+hiveType(f.Type))
		}
	}
	return fmt.Sprintf(athenaTable, strings.Join(columns, ",\n"), bucket), nil
}

// hiveType leaves a time as text, since Hive's timestamps are not in RFC 3339.
func hiveType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return hiveType(t.Elem())
	case t.Kind() == reflect.Slice:
		return "array<" + hiveType(t.Elem()) + ">"
	case t.Kind() == reflect.Map:
		return "map<string," + hiveType(t.Elem()) + ">"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case zero.CanFloat(), t == reflect.TypeFor[money.USD]():
		return "double"
	case zero.CanInt(), zero.CanUint():
		return "bigint"
	}
	return "string"
}
