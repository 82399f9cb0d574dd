PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock --editable

.PHONY: install demo serve test check lock

install: .venv/everything

# Any Python can install uv. It starts outside the checkout, where pyenv would insist on .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

# uv finds the Python of .python-version, or downloads it.
.venv/created: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	touch $@

.venv/main: .venv/created requirements.lock pyproject.toml | $(UV)
	$(INSTALL) '.[mysql]'
	touch $@

.venv/everything: .venv/created requirements.lock pyproject.toml | $(UV)
	$(INSTALL) '.[mysql,mineru,celery,s3,postgres,dev]'
	touch $@ .venv/main

demo: .venv/main
	$(BIN)/eventalign demo

serve: .venv/main
	$(BIN)/eventalign serve

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/created | $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --upgrade \
		--no-annotate --no-header --output-file requirements.lock
