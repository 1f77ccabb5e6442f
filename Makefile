PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo dashboard test check bench bench-all lock

demo: .venv/installed
	$(BIN)/cutline demo

dashboard: .venv/installed
	$(BIN)/cutline demo --serve

test: .venv/installed
	$(BIN)/pytest -n auto --dist loadgroup

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m tests.benchmarks.speed $(or $(WORK),nightly)

bench-all: .venv/installed
	set -e; for name in speed formats dashboard limits kills spark advice alerts; do \
		$(BIN)/python -m tests.benchmarks.$$name; done

lock:
	uv pip compile --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--quiet pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
