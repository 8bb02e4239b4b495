package infra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/deploy/aws/function"
	"github.com/hopgate/hopgate/shared/serve/api"
)

// NewPlain is [New] for a template that is deployed without the CDK. It writes
// the functions' zips into the directory zips, and the template reads them from
// a bucket of the deployer's. The common options become parameters, whose
// defaults are their values in o. The other options are fixed as o has them.
func NewPlain(stack awscdk.Stack, id, code, zips string, o Options) (*Hopgate, error) {
	h, err := begin(stack, id, *awscdk.Aws_STACK_NAME(), code, o)
	if err != nil {
		return nil, err
	}
	names, err := writeZips(code, zips)
	if err != nil {
		return nil, err
	}
	p := plain{Hopgate: h, parameters: parameters{stack}, preset: o}
	bucket := awss3.Bucket_FromBucketName(h.Construct, new("Code"),
		new(p.text("CodeBucket", nil, aBucket, "The bucket that holds the zips, in the stack's region.")))
	prefix := p.text("CodePrefix", "hopgate/", aPrefix, "The folder that holds the zips.")

	// Each part is added without these options, and then given the parameters.
	h.options.Domain, h.options.PublicURL, h.options.WebACL, h.options.AccessLog = Domain{}, "", "", false
	h.options.Adopt, h.options.WarmThroughput, h.options.FirstDeploy = Adopt{}, Throughput{}, true
	h.options.VPC, h.options.Egress, h.options.AlarmTopic = VPC{}, function.Egress{}, ""
	h.options.MailFrom = p.text("MailFrom", o.MailFrom, anAddress.orEmpty(),
		"The address, verified in SES, that approvers are mailed from.")
	h.addState()
	p.tuneTable()
	p.adopt()
	h.addAPI()
	p.publish()
	p.tuneStage()
	h.addWork(func(name api.Function) awslambda.Code {
		return awslambda.Code_FromBucket(bucket, new(prefix+names[name]), nil)
	})
	p.archive()
	p.connect()
	p.operate()
	acknowledge(stack)
	return h, nil
}

// acknowledge silences the CDK's warnings that do not apply to a plain template.
func acknowledge(stack awscdk.Stack) {
	awscdk.Annotations_Of(stack).AcknowledgeWarning(new("@aws-cdk/aws-lambda:codeFromBucketObjectVersionNotSpecified"),
		new("A zip's name changes with it."))
	for _, rule := range []string{"E1150", "F3031", "W1001", "W1030"} {
		awscdk.Validations_Of(stack).Acknowledge(&awscdk.Acknowledgment{
			Id:     new("CloudFormation-Validate::" + rule),
			Reason: new("The rule ignores the condition that leaves an empty parameter unused."),
		})
	}
}

// A plain is a deployment that is being given its parameters.
type plain struct {
	*Hopgate
	parameters
	preset Options
}

func (p plain) tuneTable() {
	table := cfn(p.Table)
	table.AddPropertyOverride(new("DeletionProtectionEnabled"), p.flag("ProtectTable", nil,
		"Protects the table from deletion. Give false to create the stack, "+
			"since a protected table cannot be rolled back, and true from then on."))

	warm, least := p.preset.WarmThroughput, newTableThroughput
	reads := p.number("WarmReads", cmp.Or(warm.Reads, least.Reads), least.Reads,
		"Read units a second to make the table ready for. It cannot be lowered.").Value()
	writes := p.number("WarmWrites", cmp.Or(warm.Writes, least.Writes), least.Writes,
		"Write units a second to make the table ready for. It cannot be lowered.").Value()
	raised := p.condition("HasWarmThroughput", awscdk.Fn_ConditionNot(awscdk.Fn_ConditionAnd(
		awscdk.Fn_ConditionEquals(reads, fmt.Sprint(least.Reads)), awscdk.Fn_ConditionEquals(writes, fmt.Sprint(least.Writes)))))
	table.AddPropertyOverride(new("WarmThroughput"), provided(raised, map[string]any{
		"ReadUnitsPerSecond": reads, "WriteUnitsPerSecond": writes,
	}))
}

// adopt makes the table and each key only when its parameter names no other.
func (p plain) adopt() {
	choose := func(name, preset string, s shape, own constructs.IConstruct, ownARN *string, description string) string {
		adopted := p.text("Adopt"+name, preset, s.orEmpty(), description)
		made := p.condition("Makes"+name, awscdk.Fn_ConditionEquals(adopted, ""))
		cfn(own).CfnOptions().SetCondition(made)
		return either(made, *ownARN, adopted)
	}
	key := func(name, preset string, own awskms.IKey) awskms.IKey {
		return p.key("Chosen"+name, choose(name, preset, aKey, own, own.KeyArn(), "An existing key to use in place of a new one."), nil)
	}
	p.Table = p.tableOf("ChosenTable", choose("TableStream", p.preset.Adopt.Stream, aStream, p.Table, p.Table.TableStreamArn(),
		"The stream of an existing table to use in place of a new one."))
	p.SigningKey = key("SigningKey", p.preset.Adopt.SigningKey, p.SigningKey)
	p.WrappingKey = key("WrappingKey", p.preset.Adopt.WrappingKey, p.WrappingKey)
}

// publish decides where callers find the API.
func (p plain) publish() {
	if len(p.preset.PrivateEndpoints) == 0 { // a private API takes no public domain
		name, hasDomain := p.optional("DomainName", p.preset.Domain.Name, aDomain, "A custom domain. It needs Certificate.")
		certificate := p.text("Certificate", p.preset.Domain.Certificate, anARN("acm").orEmpty(), "The custom domain's certificate.")
		zone, hasZone := p.optional("HostedZone", p.preset.Domain.HostedZone,
			aZone, "A Route 53 zone to add the custom domain's record to.")
		domain := Domain{Name: name, Certificate: certificate, HostedZone: zone}
		p.onlyIf(hasDomain, func() { p.addDomain(domain) })
		p.onlyIf(p.condition("HasRecord", awscdk.Fn_ConditionAnd(hasDomain, hasZone)), func() { p.addRecord(domain) })
		p.URL = either(hasDomain, "https://"+name, p.URL)
	}
	url, hasURL := p.optional("PublicURL", strings.TrimRight(p.preset.PublicURL, "/"),
		aURL, "The base of the URLs in cards and links, if a proxy stands in front.")
	p.URL = either(hasURL, url, p.URL)

	acl, hasACL := p.optional("WebACL", p.preset.WebACL, anARN("wafv2"), "A regional web ACL for the API.")
	p.onlyIf(hasACL, func() { p.addFirewall(acl) })
}

func (p plain) tuneStage() {
	stage, throttle := cfn(p.API.DeploymentStage()), p.preset.Throttle.orDefault()
	stage.AddPropertyOverride(new("MethodSettings.0.ThrottlingRateLimit"),
		p.number("ThrottleRate", throttle.Rate, 1, "Requests a second that the API takes.").Value())
	stage.AddPropertyOverride(new("MethodSettings.0.ThrottlingBurstLimit"),
		p.number("ThrottleBurst", throttle.Burst, 1, "Requests at once that the API takes.").Value())

	logged := p.condition("HasAccessLog", awscdk.Fn_ConditionEquals(
		p.flag("AccessLog", &p.preset.AccessLog, "Logs each request. API Gateway must already have the account's logging role."), "true"))
	p.onlyIf(logged, p.addAccessLog)
	stage.AddPropertyOverride(new("AccessLogSetting"), provided(logged, map[string]any{
		"DestinationArn": p.AccessLog.LogGroupArn(), "Format": accessLine,
	}))
}

// archive gives the deployment a bucket of its own for the audit chains, an adopted one, or none.
func (p plain) archive() {
	asked := awscdk.Fn_ConditionEquals(
		p.flag("AuditArchive", &p.preset.AuditArchive,
			"Copies the audit chains to a new bucket, and keeps only recent events in the table."), "true")
	adopted, hasAdopted := p.optional("AdoptAuditArchive", p.preset.Adopt.AuditArchive,
		aBucket, "An existing bucket to copy the audit chains to.")
	archives := p.condition("HasAuditArchive", awscdk.Fn_ConditionOr(asked, hasAdopted))
	made := p.condition("MakesAuditArchive", awscdk.Fn_ConditionAnd(asked, awscdk.Fn_ConditionNot(hasAdopted)))

	var own awss3.Bucket
	p.onlyIf(made, func() { own = p.archiveBucket() })
	p.AuditArchive = awss3.Bucket_FromBucketName(p.Construct, new("ChosenAuditArchive"), new(either(made, *own.BucketName(), adopted)))
	for _, f := range functions.All {
		if access := p.archiveAccess(f.Grants); access != nil {
			policy := map[string]any{
				"PolicyName": "AuditArchive", "PolicyDocument": awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &access}),
			}
			cfn(p.Functions[f.Name].Role()).AddPropertyOverride(new("Policies"), provided(archives, []any{policy}))
		}
	}
}

// connect decides where the functions run, and which peers they may call.
func (p plain) connect() {
	vpc, egress := p.preset.VPC, p.preset.Egress
	subnets, hasVPC := p.optional("Subnets", strings.Join(vpc.Subnets, ","),
		anID("subnet").listed(), "Where the functions that call peers run. They need SecurityGroups.")
	groups := p.text("SecurityGroups", strings.Join(vpc.SecurityGroups, ","),
		anID("sg").listed().orEmpty(), "The functions' security groups in those subnets.")
	split := func(text string) *[]*string { return awscdk.Fn_Split(new(","), &text, nil) }

	var presetRanges []string
	for _, r := range egress.AllowRanges {
		presetRanges = append(presetRanges, r.String())
	}
	ranges, hasRanges := p.optional("AllowRanges", strings.Join(presetRanges, ","),
		aRange.listed(), "Private ranges that agents may be in.")
	// The settings' own type cannot hold a parameter, so this member of them is written as text.
	settings := fmt.Sprintf(`{"egress":{"allow-http":%s,"allow-loopback":%t,"allow-ranges":[%s]},%s`,
		p.flag("AllowHTTP", &egress.AllowHTTP, "Lets agents' endpoints use http://."), egress.AllowLoopback,
		either(hasRanges, `"`+*awscdk.Fn_Join(new(`","`), split(ranges))+`"`, ""),
		strings.TrimPrefix(*(*p.environment())[function.SettingsVariable], "{"))

	for _, f := range functions.All {
		p.Functions[f.Name].AddEnvironment(new(function.SettingsVariable), &settings, nil)
		if f.Peers {
			attachToVPC(p.Functions[f.Name], provided(hasVPC, map[string]any{
				"SubnetIds": split(subnets), "SecurityGroupIds": split(groups),
			}))
		}
	}
}

// operate sets what applies to every resource of a type.
func (p plain) operate() {
	topic, hasTopic := p.optional("AlarmTopic", p.preset.AlarmTopic, anARN("sns"), "An SNS topic for the alarms.")
	boundary, hasBoundary := p.optional("PermissionsBoundary",
		p.preset.PermissionsBoundary, anARN("iam"), "A policy that bounds every role.")
	days := p.number("LogRetentionDays", cmp.Or(p.preset.LogRetentionDays, defaults.LogRetentionDays),
		1, "How long logs are kept.", retentions...)
	for _, resource := range resources(p.Construct) {
		switch *resource.CfnResourceType() {
		case "AWS::CloudWatch::Alarm":
			resource.AddPropertyOverride(new("AlarmActions"), provided(hasTopic, []string{topic}))
		case "AWS::IAM::Role":
			resource.AddPropertyOverride(new("PermissionsBoundary"), provided(hasBoundary, boundary))
		case "AWS::Logs::LogGroup":
			resource.AddPropertyOverride(new("RetentionInDays"), days.Value())
		}
	}
}

// onlyIf makes the resources that add adds depend on a condition.
func (p plain) onlyIf(c awscdk.CfnCondition, add func()) {
	var before []string
	for _, resource := range resources(p.Construct) {
		before = append(before, *resource.Node().Path())
	}
	add()
	for _, resource := range resources(p.Construct) {
		if !slices.Contains(before, *resource.Node().Path()) {
			resource.CfnOptions().SetCondition(c)
		}
	}
}

// cfn returns the resource that a construct stands for.
func cfn(c constructs.IConstruct) awscdk.CfnResource {
	return c.Node().DefaultChild().(awscdk.CfnResource)
}
