# Every target sets up what it needs in .venv. `make PYTHON=python3.12 test` picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
BUILD_OPTIONS ?= --no-build-isolation
SOURCES := $(shell find daemon features models -name '*.py' -o -name '*.pxd' -o -name '*.h')

# The CPU build: from a folder that pip is told of, or else from PyTorch's own index.
TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

LAB ?= build/lab
CAPTURES = $(PUBLIC) $(LAB)/labels.csv --classes gateway

.PHONY: demo test lint bench model peer-model peers wheel bundle clean

demo: .venv/program
	$(BIN)/nidsd --pcap tests/data/infected.pcap.gz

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

# Records the lab, trains the models of flows and prints the model card's figures. It needs root,
# the packages of tests/lab/packages, PUBLIC (labels.csv files) and DESKTOP (a capture).
model: .venv/tools
	$(if $(and $(PUBLIC),$(DESKTOP)),,$(error give PUBLIC and DESKTOP; see docs/model-card.md))
	$(BIN)/python -m tests.lab $(LAB) --missing
	$(BIN)/nidsd train $(CAPTURES) --out models/shipped/gateway.safetensors
	$(BIN)/nidsd evaluate $(CAPTURES) --cross-validate --each-witness --desktop $(DESKTOP) \
		--report build/model-card
	$(BIN)/nidsd train $(CAPTURES) --features lycos --out models/shipped/lycos78.safetensors
	$(BIN)/nidsd evaluate $(CAPTURES) --features lycos --cross-validate --each-witness

# The same for the model of peers. It needs no DESKTOP.
PEER_CAPTURES = $(PUBLIC) $(LAB)-peers/labels.csv
peer-model: .venv/tools
	$(if $(PUBLIC),,$(error give PUBLIC; see docs/peer-model-card.md))
	$(BIN)/python -m tests.lab $(LAB)-peers --set peers --seeds $$(seq 0 11) --missing
	$(BIN)/nidsd train $(PEER_CAPTURES) --features peers --out models/shipped/peers.safetensors \
		--report build/peer-model-card

# The programs that nidsd is compared with. cicflowmeter needs Python 3.12.
PEER_PYTHON ?= python3.12
peers: | $(BIN)/python
	$(PEER_PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet cicflowmeter==0.5.0 $(PEERS)

# A manylinux wheel for this processor and Python. tests/arm/run cross-builds one for aarch64.
wheel: .venv/wheel-tools
	rm -rf build/wheel
	$(PIP) wheel --no-deps --no-build-isolation --wheel-dir build/wheel/plain .
	PATH=$(CURDIR)/$(BIN):$$PATH auditwheel repair --wheel-dir build/wheel build/wheel/plain/*.whl
	mkdir -p dist && cp build/wheel/*.whl dist

# That wheel with all that it needs, for a gateway with no compiler and no network.
bundle: wheel
	rm -rf dist/nidsd && mkdir -p dist/nidsd && cp -r deploy systemd dist/nidsd
	$(PIP) wheel --wheel-dir dist/nidsd/wheels build/wheel/*.whl
	tar -C dist -czf dist/nidsd.tar.gz nidsd

clean:
	rm -rf .venv build dist *.egg-info
	find daemon features models -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/compiler: | $(BIN)/python
	$(PIP) install 'setuptools>=77' 'Cython>=3.2'
	@touch $@

.venv/wheel-tools: .venv/compiler
	$(PIP) install 'auditwheel>=6.3' patchelf
	@touch $@

.venv/program: pyproject.toml setup.py $(SOURCES) .venv/compiler
	@echo "Compiling nidsd; the first time takes a few minutes." >&2
	$(PIP) install $(BUILD_OPTIONS) --editable .
	$(BIN)/python -m compileall -q daemon features models
	@touch $@

.venv/tools: .venv/dependencies .venv/program
	@touch $@

# Naming the installed nidsd adds its extras; naming the folder would compile it again.
# `show` stops the step if it is not installed, where pip would look for that name on PyPI.
.venv/dependencies: pyproject.toml | .venv/program
	@echo "Installing the test tools and PyTorch." >&2
	$(PIP) install --no-deps --no-index $(TORCH) 2>/dev/null || \
		$(PIP) install --no-deps --retries 1 --index-url $(TORCH_INDEX) $(TORCH) || \
		echo "No CPU build of PyTorch was found, so PyPI's is taken, with gigabytes of CUDA." >&2
	$(PIP) show nidsd && $(PIP) install 'nidsd[dev]'
	@touch $@
