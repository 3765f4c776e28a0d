PYTHON ?= python3
BIN := .venv/bin

.PHONY: verify test lint results

verify: .venv/installed
	$(BIN)/rcgdm verify

test: .venv/installed-dev
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The reference run, and the figures and tables that are drawn from it.
results: .venv/installed
	$(BIN)/rcgdm verify all profile=full seed=2028 out=outputs/full
	$(BIN)/python scripts/archive.py outputs/full results
	$(BIN)/rcgdm figures results --out paper_figures
	$(BIN)/python scripts/doc_tables.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/pip install -q -c requirements.lock -e .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	touch $@ .venv/installed
