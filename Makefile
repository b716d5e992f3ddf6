# onnxruntime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
LOCK := uv pip compile pyproject.toml --quiet --no-header --no-annotate \
	--universal --python-version 3.14 --fork-strategy fewest

# Debian keeps haproxy in /usr/sbin, which is not on an ordinary user's PATH.
export PATH := $(PATH):/usr/sbin:$(CURDIR)/.tools/bin

.PHONY: run setup test lint lock programs check-compose check-kubernetes
.DELETE_ON_ERROR:

run: .venv/train.installed
	$(BIN)/mien serve $(ARGS)

setup: programs .venv/dev.installed node_modules/.installed

# tests/conftest.py chooses the number of workers and the order of the files.
# The libraries' own pools of threads would only compete with those workers.
test: setup
	OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 \
		$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/dev.installed node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npm run --silent lint

# These two are too slow for .ci/run. The first needs only Docker and Python.
check-compose:
	python3 scripts/check_compose.py $(ARGS)

check-kubernetes: setup
	sh scripts/get-test-programs.sh kubernetes
	CI=true $(BIN)/pytest tests/check_kubernetes.py $(ARGS)

programs:
	sh scripts/get-test-programs.sh

# A public-domain portrait that comes with matplotlib.
face.jpg: | .venv/train.installed
	cp .venv/lib/python3*/site-packages/matplotlib/mpl-data/sample_data/grace_hopper.jpg $@

# One version of each library for every Python and every lock, so that what is tested is what runs.
lock:
	$(LOCK) --extra dev -o requirements/dev.txt $(ARGS)
	$(LOCK) --extra train -c requirements/dev.txt -o requirements/train.txt
	$(LOCK) -c requirements/dev.txt -o requirements/serve.txt

$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "mien needs $(PYTHON). Install it, or name it: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

# uv, where there is one, installs several times as fast. pip would compile on one core, and every library's
# own tests too. mien is compiled for machines that set PYTHONDONTWRITEBYTECODE, where each start would do it.
.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into .venv"
	@{ command -v uv >/dev/null && uv pip install --quiet --python .venv --no-deps -r $< -e .; } || \
		$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile -r $< -e .
	@$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib service || true
	@touch $@

# Without npm the Python tests can still run, and those of JavaScript say what they lack.
node_modules/.installed: package-lock.json | $(if $(shell command -v npm),,programs)
	! command -v npm >/dev/null || { npm ci --ignore-scripts --no-audit --no-fund && touch $@; }
