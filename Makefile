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

# Set-up speaks on stderr, so that stdout is only the table or the JSON. The renderer's peer needs
# OSMesa; where it cannot be installed, the other rows still run.
bench:
	@$(MAKE) --no-print-directory peers >&2
	-@ldconfig -p | grep -q libOSMesa || { apt-get update && apt-get install -y libosmesa6; } >&2
	@$(BIN)/python benchmarks/run.py $(ARGS)

# PyTorch and Stable-Baselines3, for the benchmarks and the tests of their exports.
peers: .venv/installed
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[peers]'

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
