// Package released checks that today's code opens the data that a release
// stored. It looks only through the A2A routes, the admin API and the CLI, so
// stored shapes are free to change as long as they are migrated.
//
// Each folder of testdata is a fixture, and none is ever edited or written again:
//
//	data/            the data directory; its keys.pem protects only dummy secrets
//	export.jsonl     the audit export
//	audit.pem        the public key that verifies the export
//	checkpoint.json  the export's last checkpoint
//	kept.json        what agents and people were given: a chain, a link, tokens, IDs
//
// The fixture format1 was written by the first release, commit 3ef185a, from the
// calls in write_test.go. Its one workspace holds:
//
//   - a stored credential;
//   - a task, begun with a skill, a session and a context;
//   - a tree with a live chain, budgets and a fan-out limit, of whose children one
//     finished with usage, one is open, two were refused and one awaits approval;
//   - a killed session, and a live one that is two hops short of a loop;
//   - an idempotency key, whose reply is large enough to be a blob;
//   - a PII token;
//   - a push notification that its webhook has refused once.
//
// All of that expires, so the gateway runs in this process on the fake clock of
// testing/synctest. A fixture is written on the first day of 2000, when that
// clock starts, and is opened an hour later. Agents and webhooks are reached in
// memory, so no port is needed.
//
// To add a fixture for a later format, run this in a checkout of its release,
// and copy the new folder here:
//
//	go test ./integration/released -run TestWrite -write testdata/format2
//
// The first release lacks this package. It was copied there, with the names in
// gateway_test.go changed to those that its packages had then.
package released
