.PHONY: test-manual

test-manual: ## Run the manual's shell examples against a local gateway (needs curl, jq and openssl)
	$(GO) test -tags interop -count=1 -run '^TestTheManuals' $(GOTESTFLAGS) ./integration

test-interop: test-manual
