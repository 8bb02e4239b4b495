// Package faults breaks each call that the gateway makes to its back ends, in
// turn, and checks that its guarantees still hold. docs/reference/faults.md has the commands.
//
// A scenario first runs unharmed, to list its calls. It then runs once for each
// call and fault, on a new deployment, with callers and peers that retry as real
// ones do. The same scenarios and invariants serve two kinds of deployment: the
// embedded ports in this process, on a fake clock, and the real functions on the rig.
package faults
