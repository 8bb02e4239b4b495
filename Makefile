GO ?= go
GOTESTFLAGS ?=
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

.PHONY: build help demo test bench lint reference

build: ## Build the CLI as bin/hopgate
	$(GO) build -o bin/hopgate ./cmd/hopgate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Show each control at work
	bin/hopgate demo

test: ## Run every test that needs only Go
	$(GO) test $(GOTESTFLAGS) $$($(GO) list -find ./... | grep -v /infra)

bench: ## Measure hops beside a bare reverse proxy
	$(GO) run ./integration/bench $(BENCHFLAGS)

reference: ## Write the generated pages of the manual again
	$(GO) test ./docs ./cmd/hopgate -run Reference -update

lint: $(GOLANGCI_LINT) ## Lint and vet all Go code, tests included
	$(GOLANGCI_LINT) run ./...
	$(GO) vet -tags aws,interop ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

include $(wildcard scripts/*.mk)
