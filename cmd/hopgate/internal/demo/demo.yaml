workspaces:
  - id: acme
    keys:
      - {id: planner, agent: planner, sha256: $PLANNER_HASH}
      - {id: writer, agent: writer, sha256: $WRITER_HASH}
      - {id: editor, agent: editor, sha256: $EDITOR_HASH}
    agents:
      - {id: researcher, endpoint: "$AGENTS/researcher", protocol: "0.3"}
      - {id: writer, endpoint: "$AGENTS/writer", protocol: "0.3"}
      - {id: editor, endpoint: "$AGENTS/editor", protocol: "0.3"}
      - {id: payments, endpoint: "$AGENTS/payments", protocol: "0.3"}
      - {id: orders, endpoint: "$AGENTS/orders", protocol: mcp, pin-tools: true}
    policies:
      - {id: no-deletes, skill: "delete_*", action: DENY}
    pii:
      action: REDACT
    approval:
      required-skills: "refund_*"
      approvers:
        - {id: finance, webhook: "$AGENTS/approver"}
