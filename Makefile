PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
MUTATION_VENV ?= .venv-mutation
LITELLM_VENV ?= .venv-litellm
PROXY_VENV ?= .venv-proxy
PROXY_PYTHON ?= python3.13
REPORT := reports/report.json

.DEFAULT_GOAL := help
.PHONY: help install bench stale-report test test-litellm gateways scorecard scorecard-litellm lint perf mutation schemas

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

install: $(READY) ## Set up the virtual environment; the other commands do so when needed

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	@touch $@

# The old report goes first, so that not even a failed install leaves one that looks current.
bench: stale-report $(READY) ## Replay the corpus twice and write reports/report.json
	$(BIN)/routing-harness run corpus --report $(REPORT) $(OPTIONS)

stale-report:
	@rm -f $(REPORT)

test: $(READY) ## Run the tests, the corpus gate among them
	$(BIN)/pytest -n auto --maxprocesses 8

$(LITELLM_VENV)/.ready: pyproject.toml requirements-dev.txt requirements-litellm.txt
	$(PYTHON) -m venv $(LITELLM_VENV)
	$(LITELLM_VENV)/bin/python -m pip install --quiet --requirement requirements-litellm.txt --editable '.[litellm]'
	@touch $@

test-litellm: $(LITELLM_VENV)/.ready ## Test the LiteLLM target and callback, in an environment of their own
	$(LITELLM_VENV)/bin/pytest tests/litellm --disable-warnings

.gateways/.ready: docs/examples/llm-gateways/package.json
	mkdir -p .gateways && cp $< .gateways/
	cd .gateways && npm install --ignore-scripts --no-audit --no-fund --legacy-peer-deps --loglevel error
	$(PYTHON) -m venv .gateways/python
	.gateways/python/bin/python -m pip install --quiet sglang-router==0.3.2
	@touch $@

gateways: .gateways/.ready ## Install Portkey, claude-code-router and sglang-router for the scorecard

scorecard: $(READY) gateways ## Gate those, nginx and the example gateway, and check the manual's table
	$(BIN)/pytest -n 2 tests/scorecard/test_gateways.py $(OPTIONS)

$(PROXY_VENV)/.ready: pyproject.toml requirements-proxy.txt
	$(PROXY_PYTHON) -m venv $(PROXY_VENV)
	$(PROXY_VENV)/bin/python -m pip install --quiet --requirement requirements-proxy.txt --editable '.[http]'
	@touch $@

scorecard-litellm: $(PROXY_VENV)/.ready ## Gate LiteLLM's proxy server, and check its rows of that table
	$(PROXY_VENV)/bin/pytest tests/litellm/test_callback.py tests/scorecard/test_litellm_proxy.py --disable-warnings

lint: $(READY) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

perf: $(READY) ## Measure speed and memory against their limits
	$(BIN)/python -m compileall -q harness
	$(BIN)/python -m tests.perf

$(MUTATION_VENV)/.ready: pyproject.toml requirements-dev.txt requirements-mutation.txt
	$(PYTHON) -m venv $(MUTATION_VENV)
	$(MUTATION_VENV)/bin/python -m pip install --quiet --requirement requirements-mutation.txt --editable .
	@touch $@

mutation: $(MUTATION_VENV)/.ready ## Count the library's mutants that the gate catches, in reports/mutation.md
	$(MUTATION_VENV)/bin/python -m tests.mutation $(if $(CORPUS),--corpus "$(CORPUS)") $(ONLY)

schemas: $(READY) ## Regenerate schemas/ and docs/api.md from the types
	$(BIN)/python -m harness.schemas
	$(BIN)/python -m tests.api_page
