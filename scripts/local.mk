# The app on an emulator of AWS. This file uses the variables of aws.mk and interop.mk.
MINISTACK_PORT ?= 4566
MINISTACK_DIR ?= build/ministack
MINISTACK_TOOLS := .tools/ministack
MINISTACK_URL = http://127.0.0.1:$(MINISTACK_PORT)
ON_MINISTACK = $(NO_AWS) AWS_ENDPOINT_URL=$(MINISTACK_URL) AWS_ENDPOINT_URL_S3=$(MINISTACK_URL)
COMPOSE := docker compose -f localstack/compose.yaml

.PHONY: localstack localstack-down ministack ministack-down test-deploy

localstack: build $(CDK) ## Deploy afresh to LocalStack, and load the example (needs Docker)
	$(COMPOSE) up --wait --force-recreate
	$(NO_AWS) HOPGATE_DEPLOY=localstack/deploy.yaml \
		AWS_ENDPOINT_URL=http://localhost:4566 AWS_ENDPOINT_URL_S3=http://s3.localhost.localstack.cloud:4566 \
		localstack/up.sh $(CDK) build/localstack host.docker.internal $(COMPOSE) exec -T localstack awslocal

localstack-down: ## Stop LocalStack, which forgets everything
	$(COMPOSE) down

ministack: build $(CDK) $(MINISTACK_TOOLS)/installed ## Deploy afresh to MiniStack, and load the example (needs Linux and Python)
	localstack/ministack.sh start $(MINISTACK_DIR) $(abspath $(MINISTACK_TOOLS))/bin/python $(MINISTACK_PORT)
	$(ON_MINISTACK) HOPGATE_DEPLOY=$(MINISTACK_DIR)/deploy.yaml localstack/up.sh $(CDK) $(MINISTACK_DIR) 127.0.0.1 $(MINISTACK_TOOLS)/bin/aws
	@$(ON_MINISTACK) localstack/ministack.sh finish $(MINISTACK_DIR) $(MINISTACK_TOOLS)/bin/aws

ministack-down: ## Stop MiniStack, which forgets everything
	localstack/ministack.sh stop $(MINISTACK_DIR)

test-deploy: $(CDK) $(MINISTACK_TOOLS)/installed $(CDK_EXAMPLE)/node_modules/.package-lock.json ## Deploy to MiniStack in each way that the manual gives, and run the suite there
	$(AWS_TEST) -v ./integration/deploy

$(MINISTACK_TOOLS)/installed: localstack/ministack.txt | $(UV)
	$(UV) venv --quiet --allow-existing --no-python-downloads --python $(PYTHON) $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D) $<
	touch $@
