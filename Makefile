PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --constraint constraints.txt
# The tests spend much of their time waiting for brokers, so this suits even two cores.
JOBS ?= 4
DATA ?= ../shared/data

.PHONY: demo quick checks test faults benchmarks starter generated constraints

demo: .venv/.demo  ## Run every part on a sample. Pass flags as ARGS="--replay FILE".
	$(BIN)/polarity demo $(ARGS)

quick: .venv/.dev  ## ruff, the import rules and the tests that are not marked slow.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadgroup -m "not slow" $(ARGS)

checks: .venv/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

test: checks
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadgroup --no-loadscope-reorder $(ARGS)

faults: .venv/.dev  ## Inflict every fault under load. Takes SEED=7, and ARGS="-k brokers".
	FAULTS_SEED=$(SEED) $(BIN)/pytest tests/faults/long_run.py --capture=tee-sys $(ARGS)

benchmarks: .venv/.dev  ## Measure all that docs/benchmarks.md reports, or ARGS="speed accuracy".
	$(INSTALL) --group benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

starter: .venv/.train  ## Rebuild the starter. It resumes from build/starter.
	$(BIN)/python -m ensemble.starter $(DATA) $(ARGS)

generated: .venv/.dev  ## Rewrite the files that are made from code.
	$(BIN)/python -m deploy.grafana
	$(BIN)/python -m docs.reference

constraints: .venv/.dev  ## Pin the versions that are installed.
	$(PIP) freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(INSTALL) --editable ".[local]"
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(INSTALL) --editable ".[hub,local,lstm,opensearch,plot]" --group dev
	touch $@ .venv/.demo

.venv/.train: .venv/.dev
	@echo "Installing PyTorch, which is some gigabytes."
	$(INSTALL) --editable ".[train]"
	touch $@

node_modules/.installed: package.json package-lock.json
	@command -v npm > /dev/null || { echo "The page's checks need Node.js 18 or newer, with npm."; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@
