package signedlog

// dictionary primes compression, or a batch of a few events would hardly shrink.
// Stored segments refer to its bytes, so it never changes.
const dictionary = `{"seq":1,"type":"A2A_APPROVAL_REQUESTED","approval_id":"","approval_rule":"","approval_state":"pending","depth":1,"root_task_id":"","parent_hop_id":""}
{"seq":1,"type":"A2A_STREAM_SUMMARY","operation":"message/stream","event_count":1,"released_event_count":1,"released_bytes":1,"held":false,"scan_incomplete":false,"scan_failed":false,"truncated":false,"interrupted":false}
{"seq":1,"type":"A2A_TASK_GET","operation":"tasks/get","protocol":"1.0","auth_mode":"API_KEY","pii_action":"REDACT","pii_request":{"EMAIL":1},"pii_response":{"PHONE":1},"peer_protocol":"1.0"}
{"seq":1,"type":"A2A_HOP_DENIED","status":403,"error_code":"A2A_POLICY_DENIED","policy_decision":"DENY","policy_rule":""}
{"seq":1,"type":"A2A_HOP_RESULT","time":"2027-01-01T00:00:00Z","workspace":"","hop_id":"01","trace_id":"","session_id":"","key_id":"","source_agent":"","target_agent":"","skill":"","operation":"message/send","protocol":"0.3","auth_mode":"NONE","config_version":1,"status":200,"latency_ms":1,"policy_decision":"ALLOW","pii_action":"LOG","peer_protocol":"0.3","auth_presented":"NONE","peer_status":200,"task_id":"","request_bytes":1,"response_bytes":1}
{"seq":1,"type":"A2A_HOP_INTENT","time":"2027-01-01T00:00:00Z","workspace":"","hop_id":"01","trace_id":"","key_id":"","target_agent":"","operation":"message/send","protocol":"0.3","auth_mode":"NONE","config_version":1}
`
