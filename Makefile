PYTHON ?= python3
ARGS ?= experiment=t2_detour
BIN := .venv/bin
LLAMA := .llama

.PHONY: run test test-slow language-model lint benchmark versions install lock

run: install
	$(BIN)/python launch.py $(ARGS)

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: install language-model
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup -m slow

# A real server and a small model for the slow tests, which download nothing themselves.
language-model: $(LLAMA)/server/bin/llama-server $(LLAMA)/model.gguf

$(LLAMA)/server/bin/llama-server:
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(LLAMA)/server" --channel conda-forge 'llama.cpp=9222=cpu*'

$(LLAMA)/model.gguf: tests/small_model.py | install
	mkdir -p $(LLAMA)
	$(BIN)/python tests/small_model.py $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[benchmark]'
	for script in tests/benchmarks/*.py; do OMP_NUM_THREADS=1 $(BIN)/python $$script || exit; done

# After any edit of a built-in test, family, agent or the runner: see docs/architecture.md.
versions: install
	$(BIN)/python tests/versions.py

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Tolman needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing the pinned packages. The first time, this takes a few minutes."
	$(BIN)/python -m pip install --quiet "$$(grep '^torch==' constraints.txt)"
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins what is installed now. torch loses its local suffix, so that each platform takes its own build.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
