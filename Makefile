PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraints constraints.txt --compile-bytecode
MEASURES ?= pages edits agreement quantisation registrations companies views scale

.PHONY: demo install test test-fast lint kafka quality schemas bench bench-gpu chaos constraints

demo: .venv/.base
	$(BIN)/tagwell demo

install: .venv/.base

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# With an empty cache and no network, a test that needs a model fails unless it is marked.
test-fast: .venv/.dev
	cache=$$(mktemp -d); trap 'rm -rf "$$cache"' EXIT; \
	HF_HUB_OFFLINE=1 HF_HOME="$$cache" TAGWELL_CACHE="$$cache" $(BIN)/pytest --numprocesses 2 \
		--dist loadfile -m 'not (kafka or models or browser or chaos or docs or slow)'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	$(PYTHON) deploy/kafka/broker.py

quality: .venv/.base
	$(BIN)/python -m benchmarks.quality --data $(DATA)

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed --data $(DATA) $(MEASURES)

bench-gpu:
	PYTHONPATH=core:models:streams:trainers $(PYTHON) -m benchmarks.gpu $(OPTIONS)

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos.run $(OPTIONS)

schemas: .venv/.base
	$(BIN)/python -m tagwell_streams.schemas docs/schemas

# Pins stay where they still fit. OPTIONS=--upgrade moves them all.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--no-annotate --custom-compile-command 'make constraints' --output-file constraints.txt $(OPTIONS)

# uv unpacks PyTorch's several GB many times faster than pip does.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Tagwell needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.base

.venv/.bench: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[bench]'
	touch $@ .venv/.base
