PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint requirements.lock --editable
export UV_COMPILE_BYTECODE ?= 1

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

# Three workers keep two cores busy, since tests wait on servers. Idle threads of BLAS and PyTorch would spin on them.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal --quiet

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/created | $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --upgrade \
		--no-annotate --no-header --output-file requirements.lock
