PYTHON ?= python3
VENV ?= .venv
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT := $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq

# Tests and benchmarks start hundreds of processes, which should not each compile the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run compile test lint bench docs notebooks system

run: $(VENV)/.run
	$(VENV)/bin/evstore run

# A first tiny run compiles the kernels once, rather than in every test process at the same time.
compile: $(VENV)/.dev
	@scratch=$$(mktemp -d) && trap 'rm -r $$scratch' EXIT && $(VENV)/bin/evstore run \
		evstore/examples/drawing/target.png --draws 1 --workers 1 --db $$scratch/run.duckdb >/dev/null

test: compile
	$(VENV)/bin/pytest -n auto --dist worksteal

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict

bench: $(VENV)/.dev
	$(VENV)/bin/python -m tests.benchmarks $(ONLY)

docs: $(VENV)/.dev
	$(VENV)/bin/python -m tests.project.references

notebooks: $(VENV)/.dev
	$(VENV)/bin/python -m tests.project.notebooks

# What Debian's Python lacks. Elsewhere, install cairo and a sans-serif font with your own package manager.
system:
	@if command -v apt-get >/dev/null && ! { dpkg -s libcairo2 fonts-dejavu-core && $(PYTHON) -c 'import ensurepip'; } >/dev/null 2>&1; \
	then $(APT) libcairo2 fonts-dejavu-core python3-venv; fi

$(VENV)/bin/uv: | system
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet -c constraints.txt uv

$(VENV)/.run: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV) -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/uv
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV) -c constraints.txt -e ".[dev]"
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --target $(VENV)/oldest-duckdb duckdb==1.4.5
	@touch $@
