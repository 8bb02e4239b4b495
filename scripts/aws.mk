CDK_VERSION := 2.1149.0
CDK := .tools/cdk-$(CDK_VERSION)/node_modules/.bin/cdk
AWS_TOOLS := .tools/aws/bin
ASL_VERSION := 4.0.0
ASL := .tools/asl/$(ASL_VERSION)
CDKFLAGS ?=
OUTPUTS ?= build/outputs.json

export CDK_DISABLE_CLI_TELEMETRY := true

# What the CDK and the tests are given when they must not reach AWS.
NO_AWS := env -u AWS_PROFILE -u AWS_SESSION_TOKEN AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test \
	AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true

AWS_TEST := $(NO_AWS) $(GO) test -tags aws -count=1 -timeout 30m $(GOTESTFLAGS)

.PHONY: synth bootstrap deploy destroy test-aws test-back-ends test-infra test-rig faults-on-rig \
	suite-on-rig cost lint-aws aws-tools

synth: ## Write the CloudFormation template into cdk.out, offline
	$(GO) run ./infra/app

bootstrap: $(CDK) ## Prepare an AWS account and region for the CDK, once
	$(CDK) bootstrap $(CDKFLAGS)

deploy: build $(CDK) ## Deploy to the AWS account of your credentials
	scripts/deploy.sh $(CDK) $(OUTPUTS) $(CDKFLAGS)

destroy: $(CDK) ## Delete the stack, but not its table, keys or buckets
	$(CDK) destroy $(CDKFLAGS)

# Each part spends much of its time waiting, or on moto's one thread.
test-aws: aws-tools $(ASL) ## Test the AWS back ends on moto, the template, and the suite and faults on the rig
	$(MAKE) --no-print-directory -j3 test-infra test-back-ends
	$(MAKE) --no-print-directory -j3 suite-on-rig test-rig faults-on-rig

test-back-ends: aws-tools
	$(AWS_TEST) ./shared/deploy/aws/... ./shared/port/store/dynamostore ./shared/port/keys/kmskeys ./shared/port/blobs/s3blobs ./shared/port/timers/sfntimers

# It builds the functions, so that the rigs after it do not race to.
test-infra: aws-tools $(ASL)
	$(AWS_TEST) ./infra/...

test-rig: aws-tools
	$(AWS_TEST) ./integration/rig

suite-on-rig: aws-tools
	HOPGATE_TEST_TARGET=rig $(AWS_TEST) -parallel 8 ./integration

faults-on-rig: aws-tools
	$(AWS_TEST) -run OnTheRig ./integration/faults

cost: ## Count what a million hops cost on AWS, with only Go
	$(GO) run ./integration/cost

lint-aws: aws-tools ## Lint and type-check the Python that starts moto
	$(AWS_TOOLS)/ruff check --no-cache shared/deploy/aws
	$(AWS_TOOLS)/ruff format --no-cache --check shared/deploy/aws
	$(AWS_TOOLS)/mypy --strict --cache-dir .tools/mypy shared/deploy/aws/moto/launch.py

aws-tools: .tools/aws/installed

.tools/aws/installed: scripts/aws-tools.yml
	@command -v micromamba >/dev/null || { echo "moto and cfn-lint come from conda-forge: install micromamba first" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --file $<
	touch $@

$(ASL):
	npm install --prefix $(@D) --no-audit --no-fund asl-validator@$(ASL_VERSION)
	touch $@

$(CDK):
	npm install --prefix .tools/cdk-$(CDK_VERSION) --no-audit --no-fund aws-cdk@$(CDK_VERSION)
