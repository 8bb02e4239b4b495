workspaces:
  - id: acme
    keys:
      - id: planner
        agent: planner
        sha256: 5f2b51ca2fdc5baa31ec02e002f69aec5f2b51ca2fdc5baa31ec02e002f69aec
        scopes: ["a2a:send", "a2a:read"]
        expires: 2030-12-31
        caps: {per-minute: 60, daily: 1000, monthly: 20000, monthly-usd: 12.5}
    agents:
      - id: payments
        endpoint: https://payments.example.com/a2a
        status: active
        protocol: 1.0
        binding: HTTP+JSON
        timeout-seconds: 60
        shared-tasks: true
        forward-headers: [X-Request-Id]
        card-url: https://payments.example.com/card.json
        skills: [refund, quote]
        auth:
          scheme: OAUTH2
          token-url: https://login.example.com/token
          client-id: hopgate
          scopes: [payments]
          credential-env: PAYMENTS_SECRET
      - {id: researcher, endpoint: "https://research.example.com/", protocol: "0.3", auth: {mode: DELEGATED}}
    default-policy: ALLOW
    require-skill: true
    policies:
      - {id: no-deletes, skill: "delete_*", action: DENY}
      - id: big-refund
        source: "*"
        target: payments
        operation: message/*
        when: data.exists(d, has(d.amount) && d.amount > 500)
        action: REQUIRE_APPROVAL
        shadow: true
    pii:
      action: REDACT
      types: {EMAIL_ADDRESS: TOKENIZE}
      patterns: [{name: EMPLOYEE_ID, regex: 'E-\d{6}', action: BLOCK}]
      allow: [support@example.com]
      binary-files: block
      stream: hold
    sessions: {repetitions: 0, hops-per-minute: 120}
    caps: {daily: 100000}
    approval:
      required-skills: ["wire_*"]
      timeout-seconds: 600
      default-action: deny
      quorum: 2
      approvers:
        - {id: finance, webhook-env: FINANCE_WEBHOOK}
        - {id: security, email: security@example.com}
    limits: {max-message-length: 20000}
    response-limits: {max-body-bytes: 1048576}
    streaming: {enabled: false}
    discovery: {cache-seconds: 600}
    audit: {retention-days: 400}
    push: {delivery: gateway}
    delegation:
      max-depth: 4
      authority: ["read:*"]
      ceiling: {tokens: 50000, money-usd: 2.50}
      partners: [{name: org-a, jwks-url: "https://org-a.example.com/.well-known/jwks.json", authority: []}]
