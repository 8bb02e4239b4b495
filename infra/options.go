package infra

import (
	"cmp"
	"maps"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/audit/archive"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/field"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
	"github.com/hopgate/hopgate/shared/workspace/registry"
)

// Options are what the deployer decides. The zero value is a complete
// deployment. An ARN or an ID may be a CDK token.
type Options struct {
	Domain           Domain   `json:"domain,omitzero"`
	PublicURL        string   `json:"public-url,omitzero"` // if something else stands in front
	WebACL           string   `json:"web-acl,omitzero"`
	PrivateEndpoints []string `json:"private-endpoints,omitzero"` // the only VPC endpoints that can reach the API
	Throttle         Throttle `json:"throttle,omitzero"`
	AccessLog        bool     `json:"access-log,omitzero"` // API Gateway must already have the account's logging role

	NoStreaming bool                 `json:"no-streaming,omitzero"`
	VPC         VPC                  `json:"vpc,omitzero"`
	Egress      function.Egress      `json:"egress,omitzero"`
	Workspaces  map[string]Workspace `json:"workspaces,omitzero"`
	MailFrom    string               `json:"mail-from,omitzero"` // the address that SES sends approvers' links from

	Functions           map[string]Sizing `json:"functions,omitzero"`
	PermissionsBoundary string            `json:"permissions-boundary,omitzero"`
	AlarmTopic          string            `json:"alarm-topic,omitzero"`
	TraceCollector      string            `json:"trace-collector,omitzero"` // the base URL of an OTLP/HTTP collector
	LogRetentionDays    int               `json:"log-retention-days,omitzero"`
	CheckpointLockDays  int               `json:"checkpoint-lock-days,omitzero"` // keeps a locked copy of each in S3
	AuditArchive        bool              `json:"audit-archive,omitzero"`        // the table then keeps only recent events

	WarmThroughput Throughput `json:"warm-throughput,omitzero"`
	Adopt          Adopt      `json:"adopt,omitzero"`

	// FirstDeploy leaves the table unprotected from deletion, so that a deploy
	// which fails can roll it back. Once that has worked, deploy without it.
	FirstDeploy bool `json:"-"`

	// These suit the deployment to an emulator.
	Buffered     bool              `json:"buffered,omitzero"`
	Architecture Architecture      `json:"architecture,omitzero"`
	APITags      map[string]string `json:"api-tags,omitzero"`
}

// A Domain is a custom domain name.
type Domain struct {
	Name        string `json:"name,omitzero"`
	Certificate string `json:"certificate,omitzero"`
	HostedZone  string `json:"hosted-zone,omitzero"` // the ID of a Route 53 zone to add its record to
}

// A Throttle is the load past which API Gateway refuses requests.
type Throttle struct {
	Rate  int `json:"rate,omitzero"` // requests a second
	Burst int `json:"burst,omitzero"`
}

func (t Throttle) orDefault() Throttle {
	return Throttle{Rate: cmp.Or(t.Rate, defaults.ThrottleRate), Burst: cmp.Or(t.Burst, defaults.ThrottleBurst)}
}

// A Throughput is a number of DynamoDB's units a second.
type Throughput struct {
	Reads  int `json:"reads,omitzero"`
	Writes int `json:"writes,omitzero"`
}

// newTableThroughput is how warm an on-demand table starts. DynamoDB refuses less.
var newTableThroughput = Throughput{Reads: 12000, Writes: 4000}

// A VPC is where the functions that call peers run.
type VPC struct {
	Subnets        []string `json:"subnets,omitzero"`
	SecurityGroups []string `json:"security-groups,omitzero"`
}

// A Workspace is what one workspace's agents may use in AWS. Each entry is an
// ARN, which may hold wildcards.
type Workspace struct {
	Secrets []string `json:"secrets,omitzero"` // for credential-secret
	Invoke  []string `json:"invoke,omitzero"`  // for SIGV4 and Bedrock guardrails
}

// Sizing overrides a function's capacity.
type Sizing struct {
	MemoryMB            int `json:"memory-mb,omitzero"`
	ReservedConcurrency int `json:"reserved-concurrency,omitzero"`
}

// Adopt names resources to use in place of new ones.
type Adopt struct {
	Stream      string `json:"table-stream,omitzero"` // its ARN names the table too
	SigningKey  string `json:"signing-key,omitzero"`
	WrappingKey string `json:"wrapping-key,omitzero"`

	AuditArchive string `json:"audit-archive,omitzero"` // a bucket's name; it turns the archive on
}

// An Architecture is a GOARCH. The default is ARM64.
type Architecture string

// The architectures that Lambda has.
const (
	ARM64 Architecture = "arm64"
	AMD64 Architecture = "amd64"
)

// Values implements [field.Enum].
func (Architecture) Values() []Architecture { return []Architecture{ARM64, AMD64} }

// UnmarshalText reads an architecture.
func (a *Architecture) UnmarshalText(text []byte) error { return field.Choose(a, text) }

// maxRanges keeps the settings inside Lambda's 4 KB of environment.
const maxRanges = 50

var retentions = []int{1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}

var (
	domainName = regexp.MustCompile(`^([a-z\d-]+(\.[a-z\d-]+)+)?$`)

	// Secrets Manager ends each ARN with six characters of its own, so IAM matches no ARN that ends in the name.
	secretEnding = regexp.MustCompile(`(\*|-[[:alnum:]?]{6})$`)
)

// Validate returns the first mistake in the options.
func (o Options) Validate() error {
	switch {
	case o.PublicURL != "" && !isBaseURL(o.PublicURL):
		return field.Errorf("public-url", "write a whole URL, such as https://agents.example.com")
	case o.TraceCollector != "" && !isBaseURL(o.TraceCollector):
		return field.Errorf("trace-collector", "write a whole URL with no password or query, such as https://otel.example.com:4318")
	case o.MailFrom != "" && !isAddress(o.MailFrom):
		return field.Errorf("mail-from", "give one plain ASCII address, such as approvals@example.com")
	case o.Domain != Domain{} && (o.Domain.Name == "" || o.Domain.Certificate == ""):
		return field.Errorf("domain", "give both its name and its certificate's ARN")
	case !isToken(o.Domain.Name) && !domainName.MatchString(o.Domain.Name):
		return field.Errorf("domain.name", "write the name alone, in lower case, such as agents.example.com")
	case o.Domain != Domain{} && len(o.PrivateEndpoints) > 0:
		return field.Errorf("domain", "a private API takes no public domain; remove one, or set public-url")
	case (len(o.VPC.Subnets) == 0) != (len(o.VPC.SecurityGroups) == 0):
		return field.Errorf("vpc", "give both subnets and security-groups")
	case len(o.VPC.Subnets) > 16 || len(o.VPC.SecurityGroups) > 5:
		return field.Errorf("vpc", "Lambda takes at most 16 subnets and 5 security groups")
	case len(o.Egress.AllowRanges) > maxRanges:
		return field.Errorf("egress.allow-ranges", "merge them into at most %d ranges", maxRanges)
	case o.LogRetentionDays != 0 && !slices.Contains(retentions, o.LogRetentionDays):
		return field.Errorf("log-retention-days", "CloudWatch takes only %v", retentions)
	case o.CheckpointLockDays < 0 || o.CheckpointLockDays > 36500:
		return field.Errorf("checkpoint-lock-days", "use 1 to 36500")
	case o.Throttle.Rate < 0 || o.Throttle.Burst < 0:
		return field.Errorf("throttle", "use positive numbers")
	case o.WarmThroughput != Throughput{} && o.Adopt.Stream != "":
		return field.Errorf("warm-throughput",
			"an adopted table is not the stack's to change; use `aws dynamodb update-table --warm-throughput`")
	}
	return cmp.Or(
		checkARN("domain.certificate", o.Domain.Certificate, "acm"),
		checkARN("web-acl", o.WebACL, "wafv2"),
		checkARN("permissions-boundary", o.PermissionsBoundary, "iam"),
		checkARN("alarm-topic", o.AlarmTopic, "sns"),
		field.Within("warm-throughput", o.WarmThroughput.validateWarm()),
		field.Within("adopt", o.Adopt.validate()),
		field.Within("functions", validateSizings(o.Functions)),
		field.Within("workspaces", validateWorkspaces(o.Workspaces)),
	)
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	return isToken(text) || err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

func isAddress(text string) bool {
	parsed, err := mail.ParseAddress(text)
	beyondASCII := func(r rune) bool { return r > unicode.MaxASCII } // which SES refuses
	return isToken(text) || err == nil && parsed.Address == text && !strings.ContainsFunc(text, beyondASCII)
}

func (t Throughput) validateWarm() error {
	switch least := newTableThroughput; {
	case t.Reads != 0 && t.Reads < least.Reads:
		return field.Errorf("reads", "use at least %d, which a new table already has", least.Reads)
	case t.Writes != 0 && t.Writes < least.Writes:
		return field.Errorf("writes", "use at least %d, which a new table already has", least.Writes)
	}
	return nil
}

func (a Adopt) validate() error {
	if a.Stream != "" && !isToken(a.Stream) && !strings.Contains(a.Stream, "/stream/") {
		return field.Errorf("table-stream", "give the ARN of the table's stream, which `hopgate restore` prints")
	}
	for _, key := range [][2]string{{"signing-key", a.SigningKey}, {"wrapping-key", a.WrappingKey}} {
		if key[1] != "" && !isToken(key[1]) && !strings.Contains(key[1], ":key/") {
			return field.Errorf(key[0], "give the key's own ARN, not its ID or an alias")
		}
	}
	if a.AuditArchive != "" && !isToken(a.AuditArchive) && !archive.IsBucket(a.AuditArchive) {
		return field.Errorf("audit-archive", "give the bucket's name alone")
	}
	return checkARN("table-stream", a.Stream, "dynamodb")
}

func validateSizings(sizings map[string]Sizing) error {
	var names []api.Function
	for _, f := range functions.All {
		names = append(names, f.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(sizings)) {
		switch s := sizings[name]; {
		case !slices.Contains(names, api.Function(name)):
			return field.Errorf(name, "the functions are %v", names)
		case s.MemoryMB != 0 && (s.MemoryMB < 128 || s.MemoryMB > 10240):
			return field.Errorf(name+".memory-mb", "use 128 to 10240")
		case s.ReservedConcurrency < 0:
			return field.Errorf(name+".reserved-concurrency", "use a positive number")
		}
	}
	return nil
}

func validateWorkspaces(workspaces map[string]Workspace) (err error) {
	for _, id := range slices.Sorted(maps.Keys(workspaces)) {
		if !registry.IsID(id) {
			return field.Errorf(id, "this is not a workspace's ID")
		}
		err = cmp.Or(err, field.Within(id, workspaces[id].validate()))
	}
	return err
}

func (w Workspace) validate() (err error) {
	for i, arn := range w.Secrets {
		path := field.Index("secrets", i)
		if err = cmp.Or(err, requireARN(path, arn, "secretsmanager")); err == nil && !isToken(arn) && !secretEnding.MatchString(arn) {
			err = field.Errorf(path, "give the secret's whole ARN, or add -?????? after its name")
		}
	}
	for i, arn := range w.Invoke {
		err = cmp.Or(err, requireARN(field.Index("invoke", i), arn, slices.Sorted(maps.Keys(invokeActions))...))
	}
	return err
}

func checkARN(path, arn, service string) error {
	if arn == "" {
		return nil
	}
	return requireARN(path, arn, service)
}

func requireARN(path, arn string, services ...string) error {
	if isToken(arn) || slices.Contains(services, serviceOf(arn)) {
		return nil
	}
	return field.Errorf(path, "give an ARN of %s", strings.Join(services, " or "))
}

func serviceOf(arn string) string {
	if parts := strings.SplitN(arn, ":", 6); len(parts) == 6 && parts[0] == "arn" {
		return parts[2]
	}
	return ""
}

// isToken reports whether part of a value is known only once it is deployed.
func isToken(value string) bool { return strings.Contains(value, "${Token[") }
