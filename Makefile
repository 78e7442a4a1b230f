PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-brokers brokers lint format clean

demo: $(VENV)/.has-ebbnet
	@$(BIN)/ebbnet demo

test: $(VENV)/.has-dev
	$(BIN)/pytest -q

# The same contract on Mosquitto and Apache Kafka. Needs Java 17 and Maven.
test-brokers: $(VENV)/.has-dev brokers
	$(BIN)/pytest -q -m real_broker

brokers:
	tests/brokers/fetch.sh

lint: $(VENV)/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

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
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

# An extra of pyproject.toml, by its name.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@
