// Package refusal is the one table of everything the gateway can answer in
// place of a peer's reply.
package refusal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Kind is one row of the table. It is an error so that callers can ask
// errors.Is(err, refusal.PolicyDenied).
type Kind struct {
	Code      string
	Status    int // HTTP
	RPC       int // JSON-RPC
	Retryable bool
	Advice    string // what the caller should do next
}

func (k *Kind) Error() string { return k.Code }

// New returns a refusal of this kind. The detail reaches the caller, so it
// never holds message text, a secret or a PII value.
func (k *Kind) New(format string, args ...any) *Error {
	return &Error{Kind: k, Detail: fmt.Sprintf(format, args...)}
}

// An Error is one refusal.
type Error struct {
	*Kind
	Detail     string
	Quote      string        // the end of Detail, if that is in another party's words
	RetryAfter time.Duration // zero when unknown
	Cause      error         // for the operator's log, never for the caller
}

// Because records what led to the refusal.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// Quoting adds another party's words, which the caller gets but the record does not.
func (e *Error) Quoting(words string) *Error {
	e.Detail, e.Quote = e.Detail+words, words
	return e
}

// OwnDetail returns the detail without its quotation.
func (e *Error) OwnDetail() string { return strings.TrimSuffix(e.Detail, e.Quote) }

// After records when a retry can succeed.
func (e *Error) After(wait time.Duration) *Error {
	e.RetryAfter = wait
	return e
}

// RetrySeconds returns the wait in whole seconds, rounded up.
func (e *Error) RetrySeconds() int { return int((e.RetryAfter + time.Second - 1) / time.Second) }

// AsksToWait reports whether the refusal tells its caller to come back later, as
// opposed to reporting that something failed.
func (e *Error) AsksToWait() bool {
	return e.RetryAfter > 0 || e.Kind == PeerBusy || e.Kind == PeerUnavailable
}

func (e *Error) Error() string { return e.Code + ": " + e.Detail + ". " + e.Advice }

// Is reports whether target is the refusal's kind.
func (e *Error) Is(target error) bool { return target == error(e.Kind) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Transient reports whether the refusal's cause is temporary. Such a refusal must
// not be stored as the answer to a message's retries. Some of them are not
// marked retryable, because the caller cannot tell whether a retry is safe.
func (e *Error) Transient() bool {
	return e.Retryable || e.Kind == OutcomeLost || e.Kind == PIIEnforcementFailed && e.Cause != nil
}

// From returns the refusal in err. Any other error becomes one that fails
// closed and tells the caller nothing about it.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Internal.New("the gateway could not finish the call").Because(err)
}

var table []*Kind

// All returns every kind, in the order of the manual.
func All() []*Kind { return slices.Clone(table) }

func define(code string, status, rpc int, retryable bool, advice string) *Kind {
	kind := &Kind{Code: code, Status: status, RPC: rpc, Retryable: retryable, Advice: advice}
	table = append(table, kind)
	return kind
}

// A Stored refusal is one that is kept, to be given again.
type Stored struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Store returns what is worth keeping of the refusal.
func (e *Error) Store() Stored { return Stored{e.Code, e.Detail} }

// Err returns the refusal again, or nil for the zero Stored.
func (s Stored) Err() error {
	if s.Code == "" {
		return nil
	}
	return &Error{Kind: Of(s.Code), Detail: s.Detail}
}

// Of returns the kind that has a code, or else [Internal].
func Of(code string) *Kind {
	if i := slices.IndexFunc(table, func(k *Kind) bool { return k.Code == code }); i >= 0 {
		return table[i]
	}
	return Internal
}
