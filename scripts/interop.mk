INTEROP_JS := integration/interop/js
INTEROP_PY := integration/interop/python
EXAMPLE := examples/purchase
CDK_EXAMPLE := examples/cdk
JS_PACKAGES := $(addsuffix /node_modules/.package-lock.json,$(INTEROP_JS) forward/js $(EXAMPLE)/specialist)
JS_BIN := $(INTEROP_JS)/node_modules/.bin

PYTHON ?= python3
UV_VERSION := 0.14.0
UV := .tools/uv-$(UV_VERSION)/bin/uv
# The versions of the A2A SDK cannot share an environment.
PY_SDKS := sdk10 sdk11 sdk03
PY_PACKAGES := $(PY_SDKS:%=.tools/python/%/installed)
PY_BIN := .tools/python/sdk10/bin
PY_SOURCES := forward/python $(INTEROP_PY) examples
RUFF_FLAGS := --no-cache --config $(INTEROP_PY)/ruff.toml
MYPY := MYPYPATH=forward/python:$(INTEROP_PY) $(PY_BIN)/mypy --strict

.PHONY: test-interop test-forward example lint-js lint-python lock-python

test-interop: test-forward $(JS_PACKAGES) $(PY_PACKAGES) ## Run the official SDKs, the frameworks, an OpenID provider and the example through the gateway (needs Node 20 and Python 3.11)
	npm --prefix $(INTEROP_JS) run --silent build
	$(GO) test -tags interop -count=1 $(GOTESTFLAGS) ./integration/interop

test-forward: forward/js/node_modules/.package-lock.json $(PY_PACKAGES) ## Test the Python and JavaScript packages that pass the chain on
	node --test forward/js/forward.test.js forward/js/verify.test.js
	for sdk in $(PY_SDKS); do .tools/python/$$sdk/bin/python -B -m unittest discover -s forward/python/tests || exit; done

example: build $(EXAMPLE)/specialist/node_modules/.package-lock.json .tools/python/sdk10/installed ## Run three agents and a tool, with a budget and an approval
	PATH="$(abspath bin):$(abspath $(PY_BIN)):$$PATH" $(EXAMPLE)/run.sh

lint-js: $(JS_PACKAGES) $(CDK_EXAMPLE)/node_modules/.package-lock.json ## Type-check and lint the TypeScript and JavaScript
	for project in $(INTEROP_JS) forward/js $(EXAMPLE)/specialist $(CDK_EXAMPLE) shared/serve/console; do $(JS_BIN)/tsc --noEmit -p $$project || exit; done
	$(JS_BIN)/eslint -c $(INTEROP_JS)/eslint.config.js $(INTEROP_JS)/src forward/js $(EXAMPLE)/specialist $(CDK_EXAMPLE)/app.ts shared/serve/console

lint-python: $(PY_PACKAGES) ## Lint and type-check the Python package, agents and example
	$(PY_BIN)/ruff check $(RUFF_FLAGS) $(PY_SOURCES)
	$(PY_BIN)/ruff format $(RUFF_FLAGS) --check $(PY_SOURCES)
	$(MYPY) --cache-dir .tools/python/sdk10/mypy forward/python $(INTEROP_PY)/*.py $(INTEROP_PY)/sdk10 examples
	$(MYPY) --cache-dir .tools/python/sdk03/mypy --python-executable .tools/python/sdk03/bin/python forward/python $(INTEROP_PY)/sdk03 $(INTEROP_PY)/mcp_sdk

lock-python: $(UV) ## Pin the Python packages again; UVFLAGS=--upgrade takes the newest
	for list in $(PY_SDKS:%=$(INTEROP_PY)/requirements/%) localstack/ministack; do \
		$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate $(UVFLAGS) $$list.in -o $$list.txt || exit; done

%/node_modules/.package-lock.json: %/package-lock.json
	npm --prefix $* ci --ignore-scripts --no-audit --no-fund

.tools/python/%/installed: $(INTEROP_PY)/requirements/%.txt forward/python/pyproject.toml $(wildcard forward/python/hopgate_forward/*.py) | $(UV)
	$(UV) venv --quiet --allow-existing --no-python-downloads --python $(PYTHON) $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D) $<
	$(UV) pip install --quiet --offline --no-build-isolation --python $(@D) ./forward/python
	touch $@

$(UV):
	$(PYTHON) -m venv .tools/uv-$(UV_VERSION)
	$(@D)/pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
