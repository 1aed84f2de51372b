# Every target sets up what it needs in .venv. `make PYTHON=python3.12 test` picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
SOURCES := $(shell find daemon features models -name '*.py' -o -name '*.pxd')

LAB ?= build/lab
CAPTURES = $(PUBLIC) $(LAB)/labels.csv --classes simplified

.PHONY: demo test lint bench model peers bundle clean

demo: .venv/program
	$(BIN)/nidsd --pcap tests/data/demo.pcap.gz

# Most tests wait for a network, so there are more workers than cores.
test: .venv/tools
	$(BIN)/pytest --numprocesses 4 --dist loadgroup

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

bench: .venv/program
	$(BIN)/python -m tests.bench $(BENCH)

# Records the lab, trains the default model and prints the model card's figures. It needs root, the
# packages of tests/lab/packages, PUBLIC (labels.csv files) and DESKTOP (a capture).
model: .venv/tools
	$(if $(and $(PUBLIC),$(DESKTOP)),,$(error give PUBLIC and DESKTOP; see docs/model-card.md))
	$(BIN)/python -m tests.lab $(LAB) --missing
	$(BIN)/nidsd train $(CAPTURES) --out models/shipped/gateway.safetensors
	$(BIN)/nidsd evaluate $(CAPTURES) --cross-validate --each-witness --desktop $(DESKTOP) \
		--report build/model-card

# The programs that nidsd is compared with. cicflowmeter needs Python 3.12.
PEER_PYTHON ?= python3.12
peers: | $(BIN)/python
	$(PEER_PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet cicflowmeter==0.5.0 $(PEERS)

# For a gateway with no compiler: build it on a machine with the same processor and Python.
bundle: | $(BIN)/python
	rm -rf dist/nidsd && mkdir -p dist/nidsd && cp -r deploy systemd dist/nidsd
	$(PIP) wheel --wheel-dir dist/nidsd/wheels .
	tar -C dist -czf dist/nidsd.tar.gz nidsd

clean:
	rm -rf .venv build dist *.egg-info
	find daemon features models -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/compiler: | $(BIN)/python
	$(PIP) install 'setuptools>=77' 'Cython>=3.2'
	@touch $@

.venv/program: pyproject.toml setup.py $(SOURCES) .venv/compiler
	@echo "Compiling nidsd; the first time takes about a minute." >&2
	$(PIP) install --no-build-isolation --editable .
	$(BIN)/python -m compileall -q daemon features models
	@touch $@

.venv/tools: .venv/dependencies .venv/program
	@touch $@

.venv/dependencies: pyproject.toml | .venv/program
	@echo "Installing the test tools and PyTorch." >&2
	$(PIP) install --no-build-isolation --editable '.[dev]'
	@touch $@
