# yaml-language-server: $schema=hopgate.schema.json
workspaces:
  - id: acme
    keys:
      - id: planner
        agent: planner # the caller's name in policies and audit events
        sha256: KEY_HASH
    agents:
      - id: researcher # callers reach it at /a2a/researcher
        endpoint: http://127.0.0.1:9001/
        # auth: {scheme: HTTP, credential-env: RESEARCHER_TOKEN}
    # require-skill: true # refuses a message that names no skill
    policies: # the first ALLOW or DENY that matches decides; with none, the call is allowed
      - {id: no-deletes, skill: "delete_*", action: DENY}
    pii:
      action: REDACT # or LOG, TOKENIZE, BLOCK
