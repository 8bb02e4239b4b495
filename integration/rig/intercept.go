//go:build aws && linux

package rig

import (
	"net/http/httptest"
)

// An Attempt is one request from a function to AWS. Each retry is another.
type Attempt struct {
	Function  string
	Action    string // such as dynamodb:PutItem
	Resource  string // the ARN that IAM is asked about
	Partition string // the partition key, or a transaction's first
	Body      []byte

	// Forward has AWS carry the request out, even if the function has left.
	Forward func() *Answer
	// Kill ends the process that made the request, as a failing host would.
	Kill func()
}

// An Answer is what AWS says. Nil drops the connection instead.
type Answer = httptest.ResponseRecorder

// Intercept lets answer decide the fate of each attempt that IAM has allowed.
func (r *Rig) Intercept(answer func(Attempt) *Answer) { r.interceptor.Store(&answer) }

func (r *Rig) intercept(a Attempt) *Answer {
	if answer := r.interceptor.Load(); answer != nil {
		return (*answer)(a)
	}
	return a.Forward()
}
