PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo serve test check lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock --editable .
	touch $@

demo: install
	$(BIN)/eventalign demo

serve: install
	$(BIN)/eventalign serve

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: install
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --output-file requirements.lock
