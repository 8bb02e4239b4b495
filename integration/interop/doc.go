// Package interop runs the official A2A and MCP clients against the official servers,
// agents built on frameworks, and the example, through the real gateway. Run it
// with `make test-interop`.
//
// If HOPGATE_URL is set, the tests make their workspaces in that deployment,
// with HOPGATE_TOKEN. It must be able to reach agents on this machine's loopback.
package interop
