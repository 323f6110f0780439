PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = pytest -q -n logical --maxprocesses 4
SOURCES = pyproject.toml setup.py $(wildcard fastmvc/_kernels/*.pyx)

.PHONY: demo test test-oldest test-newest lint docs

demo: $(VENV)/.core
	$(BIN)/fastmvc demo

test: $(VENV)/.test
	$(BIN)/$(PYTEST)

# Each of these makes its environment anew, so that the versions are resolved again.
test-oldest: $(VENV)/.uv
	$(call test-in,build/oldest,lowest-direct)

test-newest: $(VENV)/.uv
	$(call test-in,build/newest,highest)

define test-in
$(BIN)/uv venv -q --clear --python $(BIN)/python $(1)
$(BIN)/uv pip install -q --python $(1) --resolution $(2) --extra test -r pyproject.toml -e .
$(1)/bin/$(PYTEST)
endef

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.dev
	$(BIN)/sphinx-build -q -E -W --keep-going docs docs/_build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.uv: | $(BIN)/python
	$(BIN)/python -m pip install -q uv
	touch $@

$(VENV)/.test: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test]"
	touch $@ $(VENV)/.core

$(VENV)/.dev: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ $(VENV)/.test $(VENV)/.core
