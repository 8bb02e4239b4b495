VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
AWS_DIST ?= dist/aws

.PHONY: dist dist-aws

dist: ## Build an archive of the CLI and the manual for each platform, and all that dist-aws does, in dist
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=hopgate-$(VERSION)-$$(echo $$platform | tr / -); \
		mkdir -p dist/$$name/docs; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			$(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/ ./cmd/hopgate; \
		cp README.md CHANGELOG.md CONTRIBUTING.md LICENSE dist/$$name; \
		cp -R docs/*.md docs/*.png docs/guides docs/reference dist/$$name/docs; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	$(MAKE) --no-print-directory dist-aws AWS_DIST=dist/aws
	cd dist && shasum -a 256 *.tar.gz aws/* > SHA256SUMS

# What is shipped takes nothing from deploy.yaml unless HOPGATE_DEPLOY names it.
dist-aws: ## Write a plain CloudFormation template and the functions' zips, in dist/aws
	rm -f $(AWS_DIST)/*.zip
	HOPGATE_DEPLOY=$${HOPGATE_DEPLOY:-/dev/null} $(GO) run ./infra/app -plain $(AWS_DIST)
