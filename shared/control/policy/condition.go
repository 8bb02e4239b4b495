package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/hopgate/hopgate/shared/base/defaults"
)

// environment is built on first use, so that a process whose workspaces have
// no conditions never pays for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("workspace", cel.StringType),
		cel.Variable("key", cel.StringType),
		cel.Variable("source", cel.StringType),
		cel.Variable("target", cel.StringType),
		cel.Variable("skill", cel.StringType),
		cel.Variable("operation", cel.StringType),
		cel.Variable("session", cel.StringType),
		cel.Variable("data", cel.ListType(cel.DynType)),
		cel.Variable("metadata", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("user", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("chain.depth", cel.IntType),
		cel.Variable("chain.root", cel.StringType),
		cel.Variable("chain.authority", cel.ListType(cel.StringType)),
		cel.CrossTypeNumericComparisons(true),
		cel.EnableErrorOnBadPresenceTest(true),
		cel.ParserExpressionSizeLimit(defaults.MaxConditionLength),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// A condition is a rule's compiled When.
type condition struct{ program cel.Program }

func compileCondition(text string) (*condition, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s (at %d:%d of the condition); %s",
			first.Message, max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1, example)
	}
	if !ast.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("must be true or false, but its type is %s; %s", ast.OutputType(), example)
	}
	program, err := env.Program(ast,
		cel.CustomDecoratorV2(strictCalls),
		cel.CostTracking(sizeCosts{}),
		cel.CostLimit(defaults.MaxConditionCost),
		cel.OptimizeRegex(interpreter.MatchesRegexOptimization),
	)
	return &condition{program}, err
}

const example = "a condition looks like data.exists(d, d.amount > 500)"

// The ways a condition fails. CEL's own errors can quote the message, so only
// these are passed on.
var (
	errMissing   = errors.New("a field that it reads is missing")
	errNoUser    = errors.New("it reads the user, and the call has none")
	errNoClaim   = errors.New("it reads a claim that the user lacks")
	errType      = errors.New("a field is not of the type that it expects")
	errSpelling  = errors.New("a field that it reads is given twice")
	errPrecision = errors.New("a number cannot be read without rounding it")
	errIndex     = errors.New("it reads one data part by position, and the message has several")
	errCost      = errors.New("the data is too large for it to check")
	errValue     = errors.New("a value is not one that it can work with")

	errNoMessage = errors.New("the call carries no message")
)

func (c *condition) holds(in *input) (bool, error) {
	in.fault, in.lacked = nil, nil
	result, _, err := c.program.Eval(in)
	switch {
	case in.fault != nil:
		return false, in.fault
	case errors.Is(err, errNoMessage):
		return false, nil
	case err != nil:
		return false, in.classify(err)
	}
	return result == types.True, nil
}

func (in *input) classify(err error) error {
	for _, own := range []error{errType, errPrecision, errIndex} {
		if errors.Is(err, own) {
			return own
		}
	}
	switch text := err.Error(); {
	case errors.As(err, new(interpreter.EvalCancelledError)):
		return errCost
	case strings.HasPrefix(text, "no such key"), strings.HasPrefix(text, "index out of bounds"):
		return cmp.Or(in.lacked, errMissing)
	case strings.HasPrefix(text, "no such overload"):
		return errType
	}
	return errValue
}
