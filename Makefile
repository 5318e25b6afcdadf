PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: demo test lint peers bench

demo: .venv/installed
	$(BIN)/crossgap demo --overwrite $(ARGS)

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The renderer's peer also needs OSMesa: apt-get install libosmesa6.
bench: peers
	@$(BIN)/python benchmarks/run.py $(ARGS)

# PyTorch and Stable-Baselines3, for the benchmarks and the tests of their exports.
peers: .venv/installed
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[peers]'

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
