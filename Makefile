BIN := .venv/bin
# Real public files that are not ours to ship; docs/architecture.md says how the folder is laid out.
export NODEGAUGE_CORPUS ?= $(abspath ../shared)
export PATH := $(PATH):$(CURDIR)/.tools/bin:$(CURDIR)/.tools/for-tests/bin

BY_GROUP := --dist loadgroup --no-loadscope-reorder

.PHONY: setup demo stop check test lint lint-python lint-c quick-tests corpus bench screenshot pins programs all-programs

setup: .venv/run.stamp

demo: setup
	@$(BIN)/nodegauge demo $(if $(PORT),--port $(PORT))

stop:
	@$(BIN)/nodegauge demo --stop

# A third process uses the time in which tests wait for their servers.
test: lint
	$(BIN)/pytest --numprocesses 3 $(BY_GROUP)

# Lint, types, and the tests that need no server.
check: .venv/dev.stamp
	@$(MAKE) --no-print-directory --jobs 3 --output-sync lint-python lint-c quick-tests

quick-tests:
	$(BIN)/pytest --numprocesses 2 $(BY_GROUP) tests/model tests/formats tests/statistics \
		tests/campaigns tests/analysis tests/acceptance --ignore tests/formats/test_real_programs.py

lint: .venv/dev.stamp
	@$(MAKE) --no-print-directory --jobs 2 lint-python lint-c

lint-python:
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-c:
	$(MAKE) -C collectors/kernels lint

corpus: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 -m corpus

# `make bench ONLY=kernels` runs one of benchmarks/.
bench: .venv/dev.stamp
	$(BIN)/pip install --quiet --no-deps -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ONLY)

screenshot: .venv/dev.stamp
	$(BIN)/python -m benchmarks.screenshot

# After a change to the dependencies in pyproject.toml.
pins: .venv/dev.stamp
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 \
		pyproject.toml --extra dev --constraint requirements.txt -o requirements-dev.txt

programs:
	@scripts/system-packages run

all-programs:
	@scripts/system-packages all

# The .pth file lets the environment's commands find what came from conda-forge.
.venv/run.stamp: requirements.txt pyproject.toml | programs
	@echo "Installing Python packages into .venv"
	@"$$(scripts/find-python)" -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@echo 'import os, sys; os.environ["PATH"] = os.environ.get("PATH", os.defpath) + ":" + os.path.dirname(sys.prefix) + "/.tools/bin"' \
		>"$$(echo .venv/lib/python3*/site-packages)/tools.pth"
	@$(BIN)/python -m compileall -q backend worker frontend collectors/nodegauge_collect
	@$(BIN)/nodegauge-collect build
	@touch $@

.venv/dev.stamp: requirements-dev.txt .venv/run.stamp | all-programs
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@
