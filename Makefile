PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-bounds lint bench papers

demo: $(READY)
	$(BIN)/haplopower run demo

# Without glibc's cache of small blocks, tests/conftest.py can poison those too.
test test-bounds: export GLIBC_TUNABLES = glibc.malloc.tcache_count=0

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-bounds: $(READY)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile -m hypothesis

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	set -e; for script in benchmarks/bench_*.py; do $(BIN)/python $$script; done

papers: $(READY)
	$(BIN)/haplopower reproduce --out results/papers

$(READY): pyproject.toml uv.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "haplopower needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'uv>=0.14,<0.15'
	$(BIN)/uv sync --quiet --locked --inexact --python $(BIN)/python
	touch $@
