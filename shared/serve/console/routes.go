package console

import (
	"github.com/hopgate/hopgate/shared/serve/admin"
	"github.com/hopgate/hopgate/shared/serve/operator"
)

// A Route is a page, or the target of a form.
type Route struct {
	Method string
	Path   string     // a ServeMux pattern beneath the console
	Need   admin.Need // that of the operation behind it; empty if nobody need be signed in

	serve func(*visit) error
}

const inWorkspace = "/w/{workspace}"

// Routes is every route of the console. IDs that callers choose, those of
// sessions and roots, stay out of paths.
var Routes = []Route{
	{"GET", "/assets/{name}", "", asset},
	{"GET", "/sign-in", "", signInPage},
	{"POST", "/sign-in", "", signIn},
	{"GET", "/sso", "", beginSSO},
	{"GET", operator.CallbackPath, "", finishSSO},
	{"POST", "/sign-out", "", signOut},

	{"GET", "", admin.ListWorkspaces.Need, home},
	{"GET", "/{$}", admin.ListWorkspaces.Need, home},
	{"GET", "/workspaces", admin.ListWorkspaces.Need, workspaces},
	{"GET", "/keys.pem", admin.PublicKeys.Need, publicKeys},
	{"GET", inWorkspace, admin.ListApprovals.Need, enter},
	{"GET", inWorkspace + "/overview", admin.Stats.Need, overview},
	{"GET", inWorkspace + "/waiting", admin.ListApprovals.Need, waiting},

	{"GET", inWorkspace + "/agents", admin.ListAgents.Need, list("agents", "Agents", admin.ListAgents)},
	{"GET", inWorkspace + "/register", admin.RegisterAgent.Need, registerAgent},
	{"POST", inWorkspace + "/register", admin.RegisterAgent.Need, registerAgent},
	{"GET", inWorkspace + "/agents/{id}", admin.ShowAgent.Need, agent},
	{"GET", inWorkspace + "/agents/{id}/edit", admin.EditAgent.Need, editAgent},
	{"POST", inWorkspace + "/agents/{id}/edit", admin.EditAgent.Need, editAgent},
	{"GET", inWorkspace + "/register-server", admin.RegisterAgent.Need, registerServer},
	{"POST", inWorkspace + "/register-server", admin.RegisterAgent.Need, registerServer},
	{"GET", inWorkspace + "/agents/{id}/tools/{digest}", admin.ShowTool.Need, tool},
	{"POST", inWorkspace + "/agents/{id}/tools/{digest}/accept", admin.AcceptTool.Need, acceptTool},
	action("agents/{id}/check", admin.CheckAgent, "agents/{id}?done=checked"),
	action("agents/{id}/disable", admin.DisableAgent, "agents/{id}?done=disabled"),
	action("agents/{id}/enable", admin.EnableAgent, "agents/{id}?done=enabled"),
	action("agents/{id}/suspend", admin.SuspendAgent, "agents/{id}?done=suspended"),
	action("agents/{id}/resume", admin.ResumeAgent, "agents/{id}?done=resumed"),
	action("agents/{id}/delete", admin.DeleteAgent, "agents?done=deleted"),

	{"GET", inWorkspace + "/hops", admin.ListHops.Need, hops},
	{"GET", inWorkspace + "/hops/{id}", admin.ShowHop.Need, detail("hop", "Hop", admin.ShowHop)},
	{"GET", inWorkspace + "/hops/{id}/receipt", admin.Receipt.Need, receipt},

	{"GET", inWorkspace + "/usage", admin.ShowUsage.Need, usage},

	{"GET", inWorkspace + "/sessions", admin.ListKilled.Need, sessions},
	{"GET", inWorkspace + "/sessions/show", admin.Timeline.Need, timeline},
	action("sessions/kill", admin.KillSession, "sessions/show?id={id}&done=killed"),
	action("sessions/stop-tasks", admin.StopSessionTasks, "sessions/show?id={id}"),
	action("sessions/release", admin.ReleaseSession, "sessions/show?id={id}&done=released"),

	{"GET", inWorkspace + "/trees", admin.ListRoots.Need, trees},
	{"GET", inWorkspace + "/trees/show", admin.ShowTree.Need, showTree},
	action("trees/cancel", admin.CancelRoot, "trees/show?id={id}"),

	{"GET", inWorkspace + "/approvals", admin.ListApprovals.Need, inbox},
	{"GET", inWorkspace + "/approvals/decided", admin.ListDecided.Need, decidedApprovals},
	{"GET", inWorkspace + "/approvals/{id}", admin.ShowApproval.Need, detail("approval", "Approval", admin.ShowApproval)},
	{"POST", inWorkspace + "/approvals/{id}/approve", admin.Approve.Need, vote(admin.Approve, "approved")},
	{"POST", inWorkspace + "/approvals/{id}/deny", admin.Deny.Need, vote(admin.Deny, "denied")},

	{"GET", inWorkspace + "/push", admin.ListDeadLetters.Need, deadLetters},
	{"GET", inWorkspace + "/push/backlog", admin.ListBacklogs.Need, backlog},
	{"GET", inWorkspace + "/push/show", admin.ShowLetters.Need, fates},
	{"POST", inWorkspace + "/push/replay", admin.ReplayDeadLetters.Need, onLetters(admin.ReplayDeadLetters)},
	{"POST", inWorkspace + "/push/discard", admin.DiscardDeadLetters.Need, onLetters(admin.DiscardDeadLetters)},

	{"GET", inWorkspace + "/policies", admin.ShowSettings.Need, policies},
	{"POST", inWorkspace + "/policies", admin.TryPolicy.Need, policies},

	{"GET", inWorkspace + "/keys", admin.ListKeys.Need, list("keys", "Keys", admin.ListKeys)},
	{"GET", inWorkspace + "/keys/new", admin.CreateKey.Need, createKey},
	{"POST", inWorkspace + "/keys/new", admin.CreateKey.Need, createKey},
	{"GET", inWorkspace + "/keys/{id}/rotate", admin.RotateKey.Need, rotateKey},
	{"POST", inWorkspace + "/keys/{id}/rotate", admin.RotateKey.Need, rotateKey},
	action("keys/{id}/revoke", admin.RevokeKey, "keys?done=revoked"),

	{"GET", inWorkspace + "/audit", admin.ListEvents.Need, events},
	{"POST", inWorkspace + "/audit/verify", admin.VerifyChain.Need, verify},
	{"GET", inWorkspace + "/audit/export", admin.Export.Need, export},
	{"GET", inWorkspace + "/audit/download", admin.Export.Need, downloadPart},
	{"GET", inWorkspace + "/audit/checkpoint", admin.Checkpoint.Need, checkpoint},
}

// notices are what a page says, once, after a change.
var notices = map[string]string{
	"registered": "The agent is registered.",
	"saved":      "The agent is saved. Check it to refresh its health and trust.",
	"checked":    "The agent was checked.",
	"disabled":   "The agent is disabled.",
	"enabled":    "The agent is enabled.",
	"suspended":  "The agent is suspended.",
	"resumed":    "The suspension is lifted.",
	"deleted":    "The agent is deleted.",
	"accepted":   "The tool is accepted. Callers will see it when they next list the server's tools.",
	"killed":     "The session is killed. Its next hop will be refused.",
	"released":   "The session is released.",
	"approved":   "Your approval is recorded.",
	"denied":     "The call is denied.",
	"created":    "The key is created. It has no secret: its callers send their tokens.",
	"revoked":    "The key is revoked.",
	"signed-out": "You are signed out.",
}
