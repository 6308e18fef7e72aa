# Every target sets up what it needs in .venv. ARGS="..." goes to the service, or to pytest.
PYTHON ?= python3
BIN := .venv/bin
# The PyTorch that the starter model was trained with.
TORCH := torch==2.13.0
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# Packages are compiled when first imported. Without that cache, each of Ray's processes would again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-all test-lowest lint docs setup

run: .venv/installed
	$(BIN)/motionserve serve $(ARGS)

# Runs the tests that the marker expression $(1) selects. Those that start Ray have deadlines to
# meet, so they run after the others, one at a time.
define run-tests
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
  $(BIN)/python -m pytest -m "$(1) and not ray" -n logical --maxprocesses 4 --dist loadgroup
$(BIN)/python -m pytest -m "$(1) and ray"
endef

test: setup
ifdef ARGS
	$(BIN)/python -m pytest $(ARGS)
else
	$(call run-tests,not slow)
endif

test-slow: setup
	$(call run-tests,slow)

test-all: test test-slow

# The quick tests, in an environment that has each dependency but PyTorch at its lower bound.
test-lowest:
	$(PYTHON) -m venv --clear build/lowest
	grep -oE '"[a-z0-9_-]+>=[0-9.]+' pyproject.toml | grep -v torch | tr -d '"' | tr '>' '=' \
	  > build/lowest/bounds.txt
	build/lowest/bin/pip install --quiet --no-compile -c build/lowest/bounds.txt $(TORCH) -e '.[render,dev]'
	$(MAKE) test BIN=build/lowest/bin --assume-old=setup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	tests/node/node_modules/.bin/tsc -p web

# The manual and the API reference, in build/site. mkdocs.yml says why the sources are copied.
docs: .venv/installed-docs
	rm -rf build/manual build/api
	mkdir -p build/manual build/api/motionserve
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE NOTICE docs examples build/manual
	cp -R client core inference motion planner styles training build/api/motionserve
	touch build/api/motionserve/__init__.py
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m mkdocs build

setup: .venv/installed-dev tests/node/node_modules

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(PIP) --no-compile $(TORCH) -e '.[train,dev]'
	touch $@ .venv/installed

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[docs]'
	touch $@ .venv/installed

# TypeScript, and readers that check our GLB files. Without npm, those tests are skipped.
tests/node/node_modules: tests/node/package.json
	if command -v npm >/dev/null; then \
	  cd tests/node && npm install --silent --no-package-lock --no-audit --no-fund && touch node_modules; \
	fi
