PYTHON ?= python3
BIN := .venv/bin

.PHONY: test test-browser lint

test: .venv/installed
	$(BIN)/pytest $(PYTEST_ARGS)

# Apart, because it needs chromium on PATH.
test-browser: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[browser-tests]'
	$(BIN)/pytest -m browser $(PYTEST_ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
