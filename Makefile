PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Each worker starts a control plane of its own, and takes whole files so that it reuses their fixtures.
PYTEST_ARGS ?= -n 2 --dist loadfile

# Else every run of the command would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo cluster test test-browser fuzz lint

demo: .venv/installed
	@$(BIN)/kubedrift demo
	@printf '\n$$ cd example && kubedrift diff --live live.json    # its .kubedrift.yaml lists two sources\n'
	@cd example && ../$(BIN)/kubedrift diff --live live.json --fail-on none

# A throwaway control plane with no nodes, to try things on. It runs until Ctrl-C.
cluster: .venv/installed-dev
	@$(BIN)/python -m tests.support.control_plane

test: .venv/installed-dev
	$(BIN)/pytest $(PYTEST_ARGS)

# Apart, because it needs chromium on PATH.
test-browser: .venv/installed-dev
	$(INSTALL) --editable '.[browser-tests]'
	$(BIN)/pytest -m browser

# Three minutes on one core. FUZZ_ARGS="600 yaml" gives one target ten minutes.
fuzz: .venv/installed-dev
	$(INSTALL) atheris
	$(BIN)/python -m fuzz $(FUZZ_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed
