package integration

import "testing"

// The cases that a kind of deployment rules out. Each runs on another kind.
// `make test-deploy` lists them by reason, and fails if a case is skipped anywhere but here.

// needsStreaming is for a case that reads an event while its stream is still open.
func needsStreaming(t *testing.T) {
	if target == "ministack" {
		t.Skip("a buffered function answers only when it ends")
	}
}

// needsLongCalls is for a case that keeps one call open for 20 seconds or more.
func needsLongCalls(t *testing.T) {
	if target == "ministack" {
		t.Skip("a buffered function must answer before API Gateway's timeout")
	}
}

// needsDisconnects is for a case in which the gateway must see its caller leave.
func needsDisconnects(t *testing.T) {
	if target != "embedded" {
		t.Skip("Lambda is not told when a caller leaves")
	}
}

// needsTheConnection is for a case about how the gateway reads a request's bytes.
func needsTheConnection(t *testing.T) {
	if target != "embedded" {
		t.Skip("API Gateway takes the whole body itself")
	}
}

// needsRepeatedHeaders is for a case that sends two headers of one name.
func needsRepeatedHeaders(t *testing.T) {
	if target == "ministack" {
		t.Skip("MiniStack joins headers of one name, which API Gateway keeps apart")
	}
}

// needsOwnDeployment is for a case that changes or measures a whole deployment.
func needsOwnDeployment(t *testing.T) {
	if target == "ministack" || target == "url" {
		t.Skip("the case needs a deployment of its own")
	}
}

// needsProcess is for a case that starts a local process of its own, and so
// would only be repeated by another target.
func needsProcess(t *testing.T) {
	if target != "embedded" {
		t.Skip("the case is about the local process")
	}
}
