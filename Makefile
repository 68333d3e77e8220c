PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
REPORT := reports/report.json
NPM_INSTALL := npm install --ignore-scripts --no-audit --no-fund --legacy-peer-deps --loglevel error

# The tests start hundreds of interpreters, and without bytecode each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

# Makes the target's folder an environment with one of pyproject.toml's dependency groups, and the project.
PROJECT := --editable .
define environment
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'pip>=25.1'
	$(@D)/bin/python -m pip install --quiet --group $(1) $(PROJECT)
	@touch $@
endef

.DEFAULT_GOAL := help
.PHONY: help install bench stale-report test test-long test-litellm test-clients test-python-clients gateways scorecard \
	scorecard-litellm lint perf perf-gateways soak mutation measure cost-tables placement schemas

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-20s %s\n", $$1, $$2 }' Makefile

install: $(READY) ## Set up the virtual environment; the other commands do so when needed

$(READY): pyproject.toml
	$(call environment,dev)

.venv-%/.ready: pyproject.toml
	$(call environment,$*)

# Under load, LiteLLM's server crashes Python 3.11.
.venv-proxy/.ready: PYTHON = $(PROXY_PYTHON)
PROXY_PYTHON ?= python3.13

# The old report goes first, so that not even a failed install leaves one that looks current.
bench: stale-report $(READY) ## Replay the corpus twice and write reports/report.json
	$(BIN)/routing-harness run corpus --report $(REPORT) $(OPTIONS)

stale-report:
	@rm -f $(REPORT)

# Many tests wait for a back-off or a server, so even two cores keep four workers busy.
test: $(READY) ## Run the tests, the corpus gate among them
	$(BIN)/pytest -n 4 --dist worksteal -m 'not long'

test-long: $(READY) ## Run the other tests: long loops, the whole audit, simulations, and gateways with outages
	$(BIN)/pytest -n 4 --dist worksteal -m long

test-litellm: .venv-litellm/.ready ## Test the LiteLLM target and callback
	.venv-litellm/bin/pytest -n 2 tests/litellm --disable-warnings

.clients/.ready: tests/clients/package.json
	mkdir -p $(@D) && cp $< $(@D) && cd $(@D) && $(NPM_INSTALL)
	@touch $@

test-clients: .venv-clients/.ready .clients/.ready ## Run real agent clients through the proxy
	.venv-clients/bin/pytest -n 2 tests/clients

test-python-clients: .venv-clients/.ready ## Those of them that are written in Python
	.venv-clients/bin/pytest -n 2 tests/clients -k python-

.gateways/.ready: docs/examples/llm-gateways/package.json
	mkdir -p $(@D) && cp $< $(@D) && cd $(@D) && $(NPM_INSTALL)
	@touch $@

# These run other people's programs, which do not need the project.
PYTHON_GATEWAYS := .venv-mlflow/.ready .venv-sglang/.ready .venv-vllm-router/.ready
$(PYTHON_GATEWAYS): PROJECT :=

gateways: .gateways/.ready $(PYTHON_GATEWAYS) ## Install Portkey, claude-code-router, MLflow, sglang-router and vllm-router

scorecard: $(READY) gateways ## Gate those, nginx and our proxy, and check the manual's table
	$(BIN)/pytest -n 2 --dist loadgroup tests/scorecard/test_gateways.py $(OPTIONS)

scorecard-litellm: .venv-proxy/.ready ## Gate LiteLLM's proxy server, and check its rows of that table
	.venv-proxy/bin/pytest tests/litellm/test_callback.py tests/scorecard/test_litellm_proxy.py --disable-warnings

lint: $(READY) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

perf: $(READY) ## Measure speed and memory against their limits
	$(BIN)/python -m compileall -q harness
	$(BIN)/python -m tests.perf

perf-gateways: $(READY) .gateways/.ready .venv-proxy/.ready .venv-vllm-router/.ready ## Measure the proxy beside vllm-router, Portkey and LiteLLM
	$(BIN)/python -m tests.perf gateways

soak: $(READY) ## Send 100,000 requests through two replicas in all kinds of trouble
	$(BIN)/python -m tests.soak $(OPTIONS)

mutation: .venv-mutation/.ready ## Count the library's mutants that the gate catches, in reports/mutation.md
	.venv-mutation/bin/python -m tests.mutation $(if $(CORPUS),--corpus "$(CORPUS)") $(OPTIONS) $(ONLY)

measure: .venv-models/.ready ## Compare three ways of routing on two small real models, in reports/measure/
	.venv-models/bin/python -m tests.real_models $(OPTIONS)

cost-tables: $(READY) gateways .venv-proxy/.ready ## Price the example gateways and routers on TRACES, as the manual does
	$(BIN)/python -m tests.scorecard.costs $(TRACES)

placement: $(READY) ## Count the loops that quotas cut on TRACES, with and without placement
	$(BIN)/python -m tests.placement $(TRACES) $(OPTIONS)

schemas: $(READY) ## Regenerate schemas/ and docs/reference/api.md from the types
	$(BIN)/python -m harness.schemas
	$(BIN)/python -m tests.api_page
