PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock --editable
# Each worker has one core, and the commands that tests start should not compile the source anew.
PYTEST := PYTHONDONTWRITEBYTECODE= POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup

.PHONY: demo dashboard test test-slow test-thorough check bench bench-all lock

demo: .venv/product
	$(BIN)/cutline demo

dashboard: .venv/product
	$(BIN)/cutline demo --serve

test: .venv/dev
	$(PYTEST) -m "not slow" --ignore tests/spark --ignore pipeline/cutline/spark

test-slow: .venv/spark
	$(PYTEST) -m "slow and not thorough"

test-thorough: .venv/spark
	$(PYTEST) -m thorough

check: .venv/spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m tests.benchmarks.speed $(or $(WORK),nightly)

bench-all: .venv/spark
	set -e; for name in speed commands formats dashboard limits kills spark advice alerts policies challengers; do \
		$(BIN)/python -m tests.benchmarks.$$name; done

lock:
	uv pip compile --universal --python-version 3.15 --upgrade --all-extras --no-header --no-annotate \
		--quiet pyproject.toml --output-file requirements.lock

.venv/product: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

# The test tools and Spark are large, so each is installed only when a target needs it. Little of
# them is ever imported, so Python compiles that little on first use.
.venv/dev: .venv/product
	$(INSTALL) '.[dev]' --no-compile
	touch $@

.venv/spark: .venv/product
	$(INSTALL) '.[dev,spark]' --no-compile
	touch .venv/dev $@
