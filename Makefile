PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo dashboard test check bench lock

demo: .venv/installed
	$(BIN)/cutline demo

dashboard: .venv/installed
	$(BIN)/cutline demo --serve

test: .venv/installed
	$(BIN)/pytest -n auto

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m tests.benchmarks.speed $(WORK)

lock:
	uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--quiet pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
