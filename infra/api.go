package infra

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscertificatemanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsroute53"
	"github.com/aws/aws-cdk-go/awscdk/v2/awswafv2"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/hopgate/hopgate/shared/base/defaults"
	"github.com/hopgate/hopgate/shared/base/refusal"
	"github.com/hopgate/hopgate/shared/protocol/a2a"
	"github.com/hopgate/hopgate/shared/serve/api"
)

const stage = "v1"

func (h *Hopgate) addAPI() {
	o := h.options
	props := &awsapigateway.RestApiProps{
		RestApiName:      &h.name,
		EndpointTypes:    &[]awsapigateway.EndpointType{awsapigateway.EndpointType_REGIONAL}, // an edge cuts a stream after 30 s of silence
		BinaryMediaTypes: list("*/*"),                                                        // so that bodies arrive byte for byte
		CloudWatchRole:   new(false),                                                         // an account has only one
		DeployOptions:    h.stageOptions(),
	}
	if len(o.PrivateEndpoints) > 0 {
		props.EndpointTypes, props.Policy = &[]awsapigateway.EndpointType{awsapigateway.EndpointType_PRIVATE}, onlyThrough(o.PrivateEndpoints)
	}
	h.API = awsapigateway.NewRestApi(h.Construct, new("API"), props)
	h.API.Node().TryRemoveChild(new("Endpoint")) // an output that would compete with URL
	for _, name := range slices.Sorted(maps.Keys(o.APITags)) {
		h.API.Node().DefaultChild().(awsapigateway.CfnRestApi).Tags().SetTag(&name, new(o.APITags[name]), nil, nil)
	}

	// The stage's own URL would make the functions depend on their routes.
	h.URL = fmt.Sprintf("https://%s.execute-api.%s.%s/%s", *h.API.RestApiId(), *h.stack.Region(), *h.stack.UrlSuffix(), stage)
	if o.Domain.Name != "" {
		h.addDomain(o.Domain)
		h.URL = "https://" + o.Domain.Name
	}
	if o.Domain.HostedZone != "" {
		h.addRecord(o.Domain)
	}
	h.URL = cmp.Or(strings.TrimRight(o.PublicURL, "/"), h.URL)
	if o.WebACL != "" {
		h.addFirewall(o.WebACL)
	}
}

func (h *Hopgate) addFirewall(webACL string) {
	awswafv2.NewCfnWebACLAssociation(h.Construct, new("Firewall"), &awswafv2.CfnWebACLAssociationProps{
		ResourceArn: h.API.DeploymentStage().StageArn(), WebAclArn: &webACL,
	})
}

// accessLine is a request's line in the access log. It names the route, such as
// /approve/{token}, and never the path, the query or a header, which hold tokens.
const accessLine = `{"time":"$context.requestTime","request":"$context.requestId","from":"$context.identity.sourceIp",` +
	`"method":"$context.httpMethod","route":"$context.resourcePath","status":"$context.status",` +
	`"error":"$context.error.responseType","ms":"$context.responseLatency","bytes":"$context.responseLength"}`

func (h *Hopgate) stageOptions() *awsapigateway.StageOptions {
	throttle := h.options.Throttle.orDefault()
	options := &awsapigateway.StageOptions{
		StageName: new(stage), ThrottlingRateLimit: new(float64(throttle.Rate)), ThrottlingBurstLimit: new(float64(throttle.Burst)),
	}
	if h.options.AccessLog {
		h.addAccessLog()
		options.AccessLogDestination = awsapigateway.NewLogGroupLogDestination(h.AccessLog)
		options.AccessLogFormat = awsapigateway.AccessLogFormat_Custom(new(accessLine))
	}
	return options
}

func (h *Hopgate) addAccessLog() {
	h.AccessLog = h.logGroup(constructs.NewConstruct(h.Construct, new("Access")))
}

func onlyThrough(endpoints []string) awsiam.PolicyDocument {
	return awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{Statements: &[]awsiam.PolicyStatement{
		awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Principals: &[]awsiam.IPrincipal{awsiam.NewAnyPrincipal()},
			Actions:    list("execute-api:Invoke"), Resources: list("execute-api:/*"),
			Conditions: when("StringEquals", "aws:SourceVpce", endpoints),
		}),
	}})
}

func (h *Hopgate) addDomain(d Domain) {
	h.API.AddDomainName(new("Domain"), &awsapigateway.DomainNameOptions{
		DomainName:     &d.Name,
		Certificate:    awscertificatemanager.Certificate_FromCertificateArn(h.Construct, new("Certificate"), &d.Certificate),
		SecurityPolicy: awsapigateway.SecurityPolicy_TLS_1_2,
	})
}

func (h *Hopgate) addRecord(d Domain) {
	domain := h.API.DomainName()
	awsroute53.NewCfnRecordSet(h.Construct, new("Record"), &awsroute53.CfnRecordSetProps{
		HostedZoneId: &d.HostedZone, Name: &d.Name, Type: new("A"),
		AliasTarget: &awsroute53.CfnRecordSet_AliasTargetProperty{
			DnsName: domain.DomainNameAliasDomainName(), HostedZoneId: domain.DomainNameAliasHostedZoneId(),
		},
	}).Node().AddDependency(h.API.DeploymentStage()) // so that no caller is sent here before there is anything to answer
}

// strays take every other path to a function, which refuses it. API Gateway
// would read the caller's key as a broken AWS signature, and answer 403.
var strays = []api.Route{{Path: "/", Function: api.Card}, {Path: "/{path...}", Function: api.Card}}

func (h *Hopgate) addRoutes() {
	mode := awsapigateway.ResponseTransferMode_STREAM
	if h.options.Buffered {
		mode = awsapigateway.ResponseTransferMode_BUFFERED
	}
	for _, route := range slices.Concat(api.Routes, api.Preflights(), strays) {
		function := h.Functions[route.Function]
		for _, method := range methodsOf(route) {
			h.API.Root().ResourceForPath(new(resourcePath(route))).AddMethod(&method,
				awsapigateway.NewLambdaIntegration(function, &awsapigateway.LambdaIntegrationOptions{
					ResponseTransferMode: mode, Timeout: function.Timeout(), ScopePermissionToMethod: new(false),
				}), nil)
		}
	}
	h.addRefusals()
	excuse(h.API, map[string]string{
		"APIG1": "Access logs need a role that the whole account shares: see the access-log option. " +
			"Each hop has a log line and audit events of its own.",
		"APIG2": "The functions validate each request, and audit what they refuse.",
		"APIG3": "A web ACL is the deployer's choice: see the web-acl option.",
		"APIG4": "The functions authenticate each request, so that a revocation holds within a second.",
		"APIG6": "Execution logs would hold keys and messages.",
		"COG4":  "Callers are agents that hold Hopgate's own keys.",
	})
}

// methodsOf follows ServeMux, where GET also serves HEAD.
func methodsOf(route api.Route) []string {
	if route.Method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{cmp.Or(route.Method, "ANY")}
}

// resourcePath turns a ServeMux pattern into API Gateway's, which ignores a final slash.
func resourcePath(route api.Route) string {
	return strings.NewReplacer("...}", "+}", "/{$}", "").Replace(route.Path)
}

// addRefusals words API Gateway's own answers as the gateway would.
func (h *Hopgate) addRefusals() {
	for _, r := range []struct {
		kind    awsapigateway.ResponseType
		refused *refusal.Error
	}{
		{awsapigateway.ResponseType_MISSING_AUTHENTICATION_TOKEN(), // its name for a path with no route
			refusal.RouteNotFound.New("nothing is served here; A2A calls are POSTed to /a2a/{agent}")},
		{awsapigateway.ResponseType_REQUEST_TOO_LARGE(),
			refusal.RequestTooLarge.New("the body is larger than %d MiB", defaults.MaxRequestBytes>>20)},
		{awsapigateway.ResponseType_THROTTLED(),
			refusal.Overloaded.New("the deployment or its account is over API Gateway's rate of requests")},
		{awsapigateway.ResponseType_INTEGRATION_FAILURE(), // or a throttled function is a bare 500
			refusal.NoFunction.New("Lambda gave no answer, most likely because it is out of concurrency")},
	} {
		options := &awsapigateway.GatewayResponseOptions{
			Type: r.kind, StatusCode: new(fmt.Sprint(r.refused.Status)),
			Templates: &map[string]*string{"application/json": new(a2a.Refuse(a2a.Request{}, r.refused, "").Body.String())},
		}
		if r.refused.Retryable {
			options.ResponseHeaders = &map[string]*string{"Retry-After": new("'1'")}
		}
		h.API.AddGatewayResponse(&r.refused.Code, options)
	}
}
