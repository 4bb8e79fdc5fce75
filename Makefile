PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# numba does not notice a change in a jitted function of another file, so the cache is keyed on the source.
export NUMBA_CACHE_DIR := $(CURDIR)/.cache/numba-$(shell cat $$(find numeric -name '*.py' | sort) | cksum | cut -d' ' -f1)

.PHONY: verify test lint bench bench-derivations wheel pins

verify: .venv/installed
	$(BIN)/greenkern verify $(ARGS)

test: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright --pythonpath $(BIN)/python

bench: .venv/bench
	$(BIN)/python benchmarks/run.py $(ARGS)

bench-derivations: .venv/installed
	$(BIN)/python benchmarks/derivations.py

wheel: .venv/dev
	rm -rf build dist
	$(BIN)/python -m build --wheel

pins: .venv/dev .venv/bench
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --editable .
	touch $@

.venv/dev: .venv/installed
	$(PIP) --editable '.[plot,cluster]' --group dev
	touch $@

.venv/bench: .venv/installed
	$(PIP) --editable '.[plot]' --group bench
	touch $@
