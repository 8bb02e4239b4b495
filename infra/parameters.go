package infra

import (
	"strconv"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
)

// parameters adds a template's parameters, and conditions on them, to a stack.
type parameters struct{ stack awscdk.Stack }

// A shape is what CloudFormation accepts for a parameter, and what it says otherwise.
type shape struct{ pattern, advice string }

// A function does not start with a range that it cannot parse, so these take only valid ones.
const (
	octet     = `(25[0-5]|(2[0-4]|1\d|[1-9])?\d)`
	ipv4Range = `(` + octet + `\.){3}` + octet + `/(3[0-2]|[12]?\d)`
	hextet    = `[0-9a-f]{1,4}`
	ipv6Range = `((` + hextet + `:){7}(:|` + hextet + `)|(` + hextet + `:){1,6}:(` + hextet + `)?)/(12[0-8]|(1[01]|[1-9])?\d)`
)

// Several of these end up in the functions' settings, which are JSON, so none allows a quote.
var (
	aBucket   = shape{`[a-z0-9][a-z0-9.-]+`, "a bucket's name"}
	aPrefix   = shape{`([\w.-]+/)*`, "a folder that ends in a slash"}
	aURL      = shape{`https?://[\w.:~%\[\]-]+(/[\w.~%-]+)*`, "a whole URL with no final slash"}
	aDomain   = shape{`[a-z0-9-]+(\.[a-z0-9-]+)+`, "a name in lower case"}
	aZone     = shape{`[A-Z0-9]+`, "a hosted zone's ID"}
	anAddress = shape{`[\w.+-]+@[\w.-]+`, "one plain address"}
	aStream   = shape{`arn:[\w-]+:dynamodb:[\w:-]+:table/[\w.-]+/stream/[\w:.-]+`, "the ARN of a table's stream"}
	aKey      = shape{`arn:[\w-]+:kms:[\w:-]+:key/[\w-]+`, "a key's own ARN"}
	aRange    = shape{"(" + ipv4Range + "|" + ipv6Range + ")", "CIDR ranges"}
)

func anARN(service string) shape {
	return shape{`arn:[\w-]+:` + service + `:\S+`, "an ARN of " + service}
}

func anID(kind string) shape { return shape{kind + `-[0-9a-f]+`, "IDs that begin with " + kind + "-"} }

func (s shape) listed() shape {
	return shape{s.pattern + "(," + s.pattern + ")*", s.advice + ", with commas and no spaces between"}
}

func (s shape) orEmpty() shape { return shape{"(" + s.pattern + ")?", "empty, or " + s.advice} }

// text adds a parameter, which the deployer must give if preset is nil.
func (p parameters) text(name string, preset any, s shape, description string) string {
	return *awscdk.NewCfnParameter(p.stack, &name, &awscdk.CfnParameterProps{
		Default: preset, Description: &description, AllowedPattern: new("^" + s.pattern + "$"),
		ConstraintDescription: new("must be " + s.advice),
	}).ValueAsString()
}

// optional adds a parameter that may be empty, and the condition that it is not.
func (p parameters) optional(name, preset string, s shape, description string) (string, awscdk.CfnCondition) {
	value := p.text(name, preset, s.orEmpty(), description)
	return value, p.condition("Has"+name, awscdk.Fn_ConditionNot(awscdk.Fn_ConditionEquals(value, "")))
}

// flag adds a parameter that is true or false, which the deployer must give if preset is nil.
func (p parameters) flag(name string, preset *bool, description string) string {
	props := &awscdk.CfnParameterProps{Description: &description, AllowedValues: list("true", "false")}
	if preset != nil {
		props.Default = strconv.FormatBool(*preset)
	}
	return *awscdk.NewCfnParameter(p.stack, &name, props).ValueAsString()
}

// number adds a parameter that is at least a number, or else one of some choices.
func (p parameters) number(name string, preset, least int, description string, choices ...int) awscdk.CfnParameter {
	props := &awscdk.CfnParameterProps{
		Type: new("Number"), Default: strconv.Itoa(preset), MinValue: jsii.Number(least), Description: &description,
	}
	if len(choices) > 0 {
		var allowed []string
		for _, choice := range choices {
			allowed = append(allowed, strconv.Itoa(choice))
		}
		props.AllowedValues = list(allowed...)
	}
	return awscdk.NewCfnParameter(p.stack, &name, props)
}

func (p parameters) condition(name string, expression awscdk.ICfnConditionExpression) awscdk.CfnCondition {
	return awscdk.NewCfnCondition(p.stack, &name, &awscdk.CfnConditionProps{Expression: expression})
}

// either is one text or the other, as the condition decides at each deploy.
func either(c awscdk.CfnCondition, then, otherwise string) string {
	return *awscdk.Token_AsString(awscdk.Fn_ConditionIf(c.LogicalId(), then, otherwise), nil)
}

// provided is a property's value while the condition holds. Otherwise the property is absent.
func provided(c awscdk.CfnCondition, value any) any {
	return awscdk.Fn_ConditionIf(c.LogicalId(), value, awscdk.Aws_NO_VALUE())
}
