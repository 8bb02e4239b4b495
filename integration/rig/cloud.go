//go:build aws && linux

package rig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

// A Call is one that a function made to AWS.
type Call struct {
	Function   string
	Action     string
	Bytes      int // of the request
	Began, End time.Time
}

// Calls returns the calls that a function's instances have finished, oldest first.
func (f *Function) Calls() []Call {
	f.rig.mu.Lock()
	defer f.rig.mu.Unlock()
	calls := slices.DeleteFunc(slices.Clone(f.rig.calls), func(c Call) bool { return c.Function != f.name })
	slices.SortFunc(calls, func(a, b Call) int { return a.Began.Compare(b.Began) })
	return calls
}

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d+/[\w-]+/([\w-]+)/`)

// serveAWS passes a call to moto if its caller's role allows it.
func (r *Rig) serveAWS(w http.ResponseWriter, request *http.Request) {
	began := time.Now()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	scope := credentialScope.FindStringSubmatch(request.Header.Get("Authorization"))
	if scope == nil || r.roles[scope[1]] == nil {
		r.violate("a call was made without a role's credentials")
		deny(w)
		return
	}
	caller, asked := r.roles[scope[1]], r.describe(scope[2], request, body)
	for _, one := range asked {
		if !caller.allows(one) {
			if caller.function != "" { // a workspace's role is there to refuse
				r.violate("the %s function's role does not allow %s", caller.function, one)
			}
			deny(w)
			return
		}
	}

	forward := func() *Answer {
		answer, again := httptest.NewRecorder(), request.Clone(context.WithoutCancel(request.Context()))
		again.Body = io.NopCloser(bytes.NewReader(body))
		r.answer(answer, again, caller, asked[0])
		return answer
	}
	answer := r.intercept(Attempt{
		Function: caller.function, Action: asked[0].Action, Resource: asked[0].Resource, Partition: asked[0].partition(), Body: body,
		Forward: func() *Answer {
			if asked[0].partition() == "" {
				return forward()
			}
			return r.Table.serve(asked, body, forward)
		},
		Kill: func() {
			if i, ok := r.instances.Load(request.Header.Get("X-Amz-Security-Token")); ok {
				i.(*Instance).kill()
			}
		},
	})
	if answer == nil {
		panic(http.ErrAbortHandler)
	}
	if caller.function != "" {
		time.Sleep(time.Duration(r.latency.Load()))
	}
	r.mu.Lock()
	r.calls = append(r.calls, Call{caller.function, asked[0].Action, len(body), began, time.Now()})
	r.mu.Unlock()
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// SetLatency delays the answer to every AWS call, which makes the calls that
// share a round trip overlap however busy the machine is.
func (r *Rig) SetLatency(d time.Duration) { r.latency.Store(int64(d)) }

func (r *Rig) answer(w http.ResponseWriter, request *http.Request, caller *role, asked access) {
	switch asked.Action {
	case "sts:AssumeRole":
		assumed := r.roleByARN(asked.Resource)
		if assumed == nil || !slices.Contains(assumed.trusts, caller.arn) {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			assumed.name, SecretKey, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	case "lambda:GetAccountSettings":
		limit := r.concurrency.Load()
		fmt.Fprintf(w, `{"AccountLimit":{"ConcurrentExecutions":%d,"UnreservedConcurrentExecutions":%d}}`, limit, limit)
	case "ses:SendEmail":
		r.acceptMail(w, request)
	default:
		r.Moto.ServeHTTP(w, request)
	}
}

// SecretKey is every role's secret access key.
const SecretKey = "test"

// SetConcurrency sets the concurrency that the account reports.
func (r *Rig) SetConcurrency(n int64) { r.concurrency.Store(n) }

func deny(w http.ResponseWriter) {
	http.Error(w, `{"__type":"AccessDeniedException","message":"the role does not allow this call"}`, http.StatusBadRequest)
}

// parameters are those of the JSON APIs that IAM looks at.
type parameters struct {
	TableName                            string
	Key, Item, ExpressionAttributeValues map[string]struct{ S string }
	KeyConditionExpression               string
	TransactItems                        []map[string]parameters

	KeyID             string `json:"KeyId"`
	EncryptionContext map[string]string
	StateMachine      string `json:"stateMachineArn"`
	SecretID          string `json:"SecretId"`
	FromEmailAddress  string
}

// describe returns what IAM would be asked about a call: at least one access.
func (r *Rig) describe(service string, request *http.Request, body []byte) []access {
	var p parameters
	_ = json.Unmarshal(body, &p) // not every API speaks JSON
	_, operation, _ := strings.Cut(request.Header.Get("X-Amz-Target"), ".")
	asked := access{Action: service + ":" + cmp.Or(operation, request.Method+" "+request.URL.Path), Resource: "*"}
	switch {
	case service == "dynamodb" && len(p.TransactItems) > 0:
		var all []access
		for _, item := range p.TransactItems {
			for kind, p := range item {
				all = append(all, p.onTable("dynamodb:"+kind+"Item"))
			}
		}
		return all
	case service == "dynamodb":
		asked = p.onTable(asked.Action)
	case service == "kms":
		asked.Resource, asked.Context = p.KeyID, map[string][]string{}
		for key, value := range p.EncryptionContext {
			asked.Context["kms:EncryptionContext:"+key] = []string{value}
		}
		return r.withKeyTags(request.Context(), asked, body)
	case service == "secretsmanager":
		secret := struct{ ARN string }{p.SecretID} // IAM sees the ARN, whatever the caller wrote
		_ = r.Moto.Call(request.Context(), moto.SecretsManager, "DescribeSecret", moto.Args{"SecretId": p.SecretID}, &secret)
		asked.Resource = secret.ARN
	case service == "sts":
		form, _ := url.ParseQuery(string(body))
		asked = access{Action: "sts:" + form.Get("Action"), Resource: form.Get("RoleArn")}
	case service == "s3" && request.Method == http.MethodPut:
		asked = access{Action: "s3:PutObject", Resource: "arn:aws:s3:::" + request.URL.Path[1:]}
	case service == "s3" && request.Method == http.MethodGet:
		asked = access{Action: "s3:GetObject", Resource: "arn:aws:s3:::" + request.URL.Path[1:]}
	case service == "ses" && request.URL.Path == "/v2/email/outbound-emails":
		asked = access{
			"ses:SendEmail", arn("ses", "identity/"+p.FromEmailAddress), map[string][]string{"ses:FromAddress": {p.FromEmailAddress}},
		}
	case service == "states":
		asked.Resource = p.StateMachine
	case service == "lambda" && strings.Contains(request.URL.Path, "/account-settings"):
		asked.Action = "lambda:GetAccountSettings"
	}
	return []access{asked}
}

var partitionCondition = regexp.MustCompile(dynamostore.PartitionKey + ` = (:\w+)`)

func (p parameters) onTable(action string) access {
	partition := cmp.Or(p.Key[dynamostore.PartitionKey], p.Item[dynamostore.PartitionKey])
	if match := partitionCondition.FindStringSubmatch(p.KeyConditionExpression); match != nil {
		partition = p.ExpressionAttributeValues[match[1]]
	}
	return access{action, arn("dynamodb", "table/"+p.TableName), map[string][]string{leadingKeys: {partition.S}}}
}

const leadingKeys = "dynamodb:LeadingKeys"

// partition returns the partition key of an access to an item or a range, and otherwise "".
func (a access) partition() string { return cmp.Or(a.Context[leadingKeys]...) }
