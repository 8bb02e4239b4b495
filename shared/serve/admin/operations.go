package admin

// The operations, under /admin/v1. A name in braces is a member of the input.
// The other members travel in the query of a GET and in the body otherwise.
var (
	Apply = define("POST", "/apply", admins, (*Service).apply,
		"Apply a configuration file; up to 40 changed workspaces are applied whole or not at all")

	ListWorkspaces = define("GET", "/workspaces", everyone, (*Service).listWorkspaces,
		"List the operator's workspaces")
	SuspendWorkspace = define("POST", "/workspaces/{workspace}/suspend", admins, setWorkspaceSuspended(true),
		"Refuse every call of a workspace")
	ResumeWorkspace = define("POST", "/workspaces/{workspace}/resume", admins, setWorkspaceSuspended(false),
		"Lift a workspace's suspension")

	ListKeys = define("GET", "/workspaces/{workspace}/keys", auditors, (*Service).listKeys,
		"List keys")
	ShowKey = define("GET", "/workspaces/{workspace}/keys/{id}", auditors, (*Service).showKey,
		"Show a key, without its secret")
	CreateKey = define("POST", "/workspaces/{workspace}/keys", admins, (*Service).createKey,
		"Create a key, and show its secret once")
	RevokeKey = define("POST", "/workspaces/{workspace}/keys/{id}/revoke", admins, (*Service).revokeKey,
		"Revoke a key for good")

	ListAgents = define("GET", "/workspaces/{workspace}/agents", members, (*Service).listAgents,
		"List agents")
	ShowAgent = define("GET", "/workspaces/{workspace}/agents/{id}", members, (*Service).showAgent,
		"Show an agent")
	ShowSkills = define("GET", "/workspaces/{workspace}/agents/{id}/skills", auditors, (*Service).showSkills,
		"List the skills by which a message to an agent is judged if it names none of them")
	CheckAgent = define("POST", "/workspaces/{workspace}/agents/{id}/check", admins, (*Service).checkAgent,
		"Call an agent as a hop would, and keep the result")
	SuspendAgent = define("POST", "/workspaces/{workspace}/agents/{id}/suspend", admins, setAgentSuspended(true),
		"Refuse every call to an agent, whatever files are applied")
	ResumeAgent = define("POST", "/workspaces/{workspace}/agents/{id}/resume", admins, setAgentSuspended(false),
		"Lift an agent's suspension")

	// A session's ID is the caller's own text, so it stays out of paths.
	ListKilled = define("GET", "/workspaces/{workspace}/sessions/killed", auditors, (*Service).listKilled,
		"List killed sessions")
	ListSuspected = define("GET", "/workspaces/{workspace}/sessions/suspected", auditors, (*Service).listSuspected,
		"List sessions that are suspected of a loop")
	ShowSession = define("POST", "/workspaces/{workspace}/sessions/show", auditors, (*Service).showSession,
		"Say whether a session is killed or suspected of a loop")
	KillSession = define("POST", "/workspaces/{workspace}/sessions/kill", admins, (*Service).killSession,
		"Refuse a session's hops, and ask its open tasks to stop")
	ReleaseSession = define("POST", "/workspaces/{workspace}/sessions/release", admins, (*Service).releaseSession,
		"Lift a session's kill")

	RevealToken = define("POST", "/workspaces/{workspace}/pii/reveal", admins, (*Service).revealToken,
		"Show the value behind a PII token")
	EraseToken = define("POST", "/workspaces/{workspace}/pii/erase", admins, (*Service).eraseToken,
		"Erase the value behind a PII token")

	PublicKeys = define("GET", "/audit/pubkey", everyone, (*Service).publicKeys,
		"Get the public keys that verify every chain")
	Export = define("GET", "/workspaces/{workspace}/audit/export", auditors, (*Service).export,
		"Export sealed events and checkpoints")
	Checkpoint = define("GET", "/workspaces/{workspace}/audit/checkpoint", auditors, (*Service).checkpoint,
		"Get the newest checkpoint")
	Receipt = define("GET", "/workspaces/{workspace}/audit/receipts/{id}", auditors, (*Service).receipt,
		"Get the proof of one hop's events")
)
