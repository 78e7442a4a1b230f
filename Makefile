PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo bench test test-brokers test-install brokers lint lint-asyncapi asyncapi format clean

demo: $(VENV)/.has-ebbnet
	@$(BIN)/ebbnet demo

test: $(VENV)/.has-dev
	$(BIN)/pytest -q

# One table of ratios, on a machine that is otherwise idle. Needs Java 17 and Maven.
bench: $(VENV)/.has-bench brokers
	@$(BIN)/python -m benchmarks.speed

# The same contract on Mosquitto and Apache Kafka. Needs Java 17 and Maven.
test-brokers: $(VENV)/.has-dev brokers
	$(BIN)/pytest -q -m real_broker

# Installs outside the checkout, and runs the demo there. FROM=git takes HEAD by its git URL.
test-install:
	PYTHON=$(PYTHON) tests/install.sh $(FROM)

brokers:
	tests/brokers/fetch.sh

lint: $(VENV)/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Needs Node.js.
lint-asyncapi:
	npm install --silent --ignore-scripts --prefix .cache/asyncapi @asyncapi/parser@3.6.3
	NODE_PATH=.cache/asyncapi/node_modules node tests/docs/validate_asyncapi.js docs/asyncapi.json

asyncapi: $(VENV)/.has-ebbnet
	$(BIN)/python -m ebbnetd.protocol.asyncapi >docs/asyncapi.json

format: $(VENV)/.has-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

clean:
	rm -rf $(VENV) .cache .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"ebbnet needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-ebbnet: pyproject.toml | $(BIN)/python
	@echo "Installing ebbnet into $(VENV)"
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

# An extra of pyproject.toml, by its name.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	@echo "Installing ebbnet[$*] into $(VENV)"
	$(BIN)/pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@
