//go:build aws

package infra_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"

	"github.com/hopgate/hopgate/functions"
	"github.com/hopgate/hopgate/infra"
)

// synthesizePlain returns a plain template, and the directory of its zips.
func synthesizePlain(t *testing.T, o infra.Options) (template, string) {
	t.Helper()
	app, zips := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), AnalyticsReporting: new(false)}), t.TempDir()
	stack := awscdk.NewStack(app, new("Test"), &awscdk.StackProps{Synthesizer: awscdk.NewBootstraplessSynthesizer(nil)})
	if _, err := infra.NewPlain(stack, "Gateway", placeholders(t, o), zips, o); err != nil {
		t.Fatal(err)
	}
	return check(t, stack, "W1033"), zips // it takes no notice of the condition on SecurityGroups
}

// unparameterized returns the resources that New makes.
func unparameterized(t *testing.T, o infra.Options) (made template) {
	t.Helper()
	stack := newStack(t)
	_, err := infra.New(stack, "Gateway", placeholders(t, o), o)
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(assertions.Template_FromStack(stack, nil).ToJSON())
	if err == nil {
		err = json.Unmarshal(data, &made)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestThePlainTemplateNeedsOnlyItsZipsAndIsDocumented(t *testing.T) {
	got, zips := synthesizePlain(t, infra.Options{})
	got.want(all, "ApiGateway::Method", `"ResponseTransferMode":"STREAM"`)
	got.want(all, "Lambda::Function", `"S3Bucket":{"Ref":"CodeBucket"}`, `["arm64"]`, `{"Ref":"AWS::StackName"}`, `allow-loopback\":false`)
	got.want(1, "DynamoDB::Table", `"DeletionProtectionEnabled":{"Ref":"ProtectTable"}`)
	got.wantKeptUnlessRolledBack("DynamoDB::Table", "KMS::Key", "S3::Bucket")
	got.wantNoTokenInTheAccessLog()
	got.want(all, "IAM::Role", `"PermissionsBoundary":{"Fn::If":["HasPermissionsBoundary"`)
	got.want(all, "Logs::LogGroup", `{"Ref":"LogRetentionDays"}`)
	got.want(all, "Lambda::Function", `archive-bucket`, `"MakesAuditArchive"`, `{"Ref":"AdoptAuditArchive"}`)
	got.want(2, "IAM::Role", `"Policies":{"Fn::If":["HasAuditArchive"`, "/workspace=*", "s3:GetObject", "s3:ListBucket")
	got.want(1, "IAM::Role", "s3:PutObject")
	got.want(1, "IAM::Policy", "kms:CreateKey", `{"Ref":"AdoptSigningKey"}`, `"Effect":"Deny"`)

	names, err := filepath.Glob(filepath.Join(zips, "*.zip"))
	if err != nil || len(names) != len(functions.All) {
		t.Fatalf("the zips are %v (%v)", names, err)
	}
	for _, name := range names {
		function, _, _ := strings.Cut(filepath.Base(name), "-")
		got.want(1, "Lambda::Function", `"`+filepath.Base(name)+`"`, `"Hopgate `+function+`"`)
	}

	manual := readFile(t, "../docs/reference/aws.md")
	_, table, _ := strings.Cut(manual, "| Parameter |")
	table, _, _ = strings.Cut(table, "\n\n")
	var documented []string
	for _, name := range regexp.MustCompile("`([A-Z]\\w+)`").FindAllStringSubmatch(table, -1) {
		documented = append(documented, name[1])
	}
	if slices.Sort(documented); !slices.Equal(documented, slices.Sorted(maps.Keys(got.Parameters))) {
		t.Errorf("the manual has the parameters %v; the template has %v", documented, slices.Sorted(maps.Keys(got.Parameters)))
	}
	for name, parameter := range got.Parameters {
		if required := name == "CodeBucket" || name == "ProtectTable"; required != (parameter.Default == nil) {
			t.Errorf("%s has the default %v", name, parameter.Default)
		}
	}

	// A value that broke the functions' settings would deploy, and then no function would start.
	for name, refused := range map[string][]string{
		"PublicURL":   {`https://a.example/"`, `https://a.example\`, "https://a.example/", "a.example"},
		"DomainName":  {`a".example`, "Agents.example.com"},
		"MailFrom":    {`"a"@example.com`, "A <a@example.com>"},
		"AllowRanges": {"10.0.0.0", "10.0.0.0/33", "256.0.0.0/8", "010.0.0.0/8", "10.0.0.0/8, 11.0.0.0/8", "10.0.0.0/8,", "fd12::/129", "fd12:::/32"},
		"CodePrefix":  {"hopgate"},
	} {
		for _, value := range refused {
			if regexp.MustCompile(got.Parameters[name].AllowedPattern).MatchString(value) {
				t.Errorf("%s takes %q", name, value)
			}
		}
	}
}

func TestThePlainTemplateHasEachResourceOfTheAppAndItsOptionsAsDefaults(t *testing.T) {
	app := unparameterized(t, everything)
	got, _ := synthesizePlain(t, everything)
	// These IDs hold a hash of what the resource refers to.
	hashed := regexp.MustCompile(`Deployment|DynamoDBEventSource|Permission|AllowEventRule`)
	kinds := map[string]int{}
	for id, r := range app.Resources {
		kinds[strings.TrimPrefix(r.Type, "AWS::")]++
		if _, ok := got.Resources[id]; !ok && !hashed.MatchString(id) {
			t.Errorf("the plain template lacks %s", id)
		}
	}
	for kind, n := range kinds {
		got.want(n, kind)
	}
	for name, want := range map[string]string{
		"DomainName": "agents.example.com", "Certificate": everything.Domain.Certificate, "HostedZone": "Z1", "WebACL": everything.WebACL,
		"Subnets": everything.VPC.Subnets[0], "SecurityGroups": everything.VPC.SecurityGroups[0], "AllowRanges": "10.1.0.0/16", "AllowHTTP": "false",
		"PermissionsBoundary": everything.PermissionsBoundary, "AlarmTopic": everything.AlarmTopic, "MailFrom": everything.MailFrom,
		"LogRetentionDays": "7", "ThrottleRate": "300", "ThrottleBurst": "200", "AccessLog": "true", "WarmWrites": "9000", "WarmReads": "12000",
		"AuditArchive": "true",
	} {
		if p := got.Parameters[name]; fmt.Sprint(p.Default) != want || !regexp.MustCompile(p.AllowedPattern).MatchString(want) {
			t.Errorf("%s has the default %v and the pattern %s; want %s to be the one and match the other", name, p.Default, p.AllowedPattern, want)
		}
	}
}

func TestTheSameCodeGivesTheSameZips(t *testing.T) {
	zips := func(send string, mode os.FileMode) (names []string) {
		code, dir := placeholders(t, infra.Options{}), t.TempDir()
		bootstrap := filepath.Join(code, "send", "bootstrap")
		if err := errors.Join(os.WriteFile(bootstrap, []byte(send), mode), os.Chmod(bootstrap, mode)); err != nil {
			t.Fatal(err)
		}
		written, err := infra.WriteZips(code, dir)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(maps.Values(written))
	}
	first := zips("one", 0o700)
	if again := zips("one", 0o755); !slices.Equal(first, again) {
		t.Errorf("the same code gave %v and %v", first, again)
	}
	changed := slices.DeleteFunc(zips("two", 0o700), func(name string) bool { return slices.Contains(first, name) })
	if len(changed) != 1 || !strings.HasPrefix(changed[0], "send-") {
		t.Errorf("a change to send changed %v", changed)
	}
}
