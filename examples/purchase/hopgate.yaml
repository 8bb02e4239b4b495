# run.sh fills in each agent's address and the hash of each key.
workspaces:
  - id: shop
    keys:
      - {id: buyer, agent: buyer, sha256: "$BUYER_HASH"}
      # These two only continue work that they were given, so a call of theirs that
      # lost its chain would be refused, not let out of the budget.
      - {id: orchestrator, agent: orchestrator, never-root: true, sha256: "$ORCHESTRATOR_HASH"}
      - {id: specialist, agent: specialist, never-root: true, sha256: "$SPECIALIST_HASH"}
    agents:
      - {id: orchestrator, endpoint: "$ORCHESTRATOR_URL"}
      - {id: specialist, endpoint: "$SPECIALIST_URL"}
      - {id: payments, endpoint: "$PAYMENTS_URL"}
      - {id: catalog, endpoint: "$CATALOG_URL", protocol: mcp}
    delegation:
      ceiling: {money-usd: 1} # what the agents may spend on one request, such as on models
    policies:
      - {id: large-payments, target: payments, when: "data.exists(d, d.amount > 500)", action: REQUIRE_APPROVAL}
