PYTHON ?= python3
NEWEST_PYTHON ?= python3.13
REFERENCE ?= ../shared/reference
BIN := .venv/bin
# Packages that come as source. They are built last, with the locked setuptools and torch.
FROM_SOURCE := antlr4-python3-runtime|iopath|openai-clip|sam2
# On every core, unlike pip. A few packages ship files that are not meant to compile.
COMPILE := $(BIN)/python -m compileall -qq -j 0 .venv/lib harness || true

.PHONY: demo test setup lint peers parity bench check-cuda bench-cuda pack-cuda image publish test-container test-install lock

demo: .venv/installed
	$(BIN)/harness demo

# Each core takes whole files of tests, since those share their fixtures.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

setup: .venv/dev-installed

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: setup
	$(BIN)/python -m benchmarks.peers.install
	$(BIN)/python -m benchmarks.peers.legacy

parity: peers
	REFERENCE="$(abspath $(REFERENCE))" $(BIN)/pytest -m parity -rP tests/parity

bench: peers
	$(BIN)/python -m benchmarks $(BENCH)

# In the folder that the archives of pack-cuda unpack to, these two install nothing and use the machine's Python.
PACKED := $(wildcard packed)
CUDA_PYTHON := $(if $(PACKED),PYTHONPATH="$(CURDIR)/packed" $(PYTHON),$(BIN)/python)

check-cuda: $(if $(PACKED),,$(if $(findstring vmbench,$(PROTOCOL)),setup,.venv/installed))
	$(CUDA_PYTHON) -m benchmarks.cuda_check $(if $(PRETEND),--pretend) $(PROTOCOL)

bench-cuda: $(if $(PACKED),,peers)
	$(CUDA_PYTHON) -m benchmarks --device cuda:0 --full-size --seeded \
		$(or $(PROTOCOL),clip_background_v1 aligned_mask_contrast_v2 long_sequence_v1 vbench_quality_v1)

pack-cuda: peers
	$(BIN)/python -m benchmarks.pack dist

image: .venv/installed
	$(BIN)/harness image build

publish: .venv/installed
	$(if $(REGISTRY),,$(error name the repository: make publish REGISTRY=registry.example.org/team/harness))
	$(BIN)/harness image publish $(REGISTRY)

test-container: setup
	$(BIN)/pytest -m container -s tests/container

test-install: setup
	NEWEST_PYTHON="$(NEWEST_PYTHON)" $(BIN)/pytest -m install -s tests/install

# One set of versions for Python 3.11 to 3.13, with the headless OpenCV as the only cv2.
lock: setup
	$(BIN)/uv pip compile pyproject.toml --extra vmbench --extra ray --universal --python-version 3.11 --fork-strategy fewest \
		--generate-hashes --no-emit-package opencv-python --no-header --no-annotate --quiet -o requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12), (3, 13)) and "Set PYTHON to a Python 3.11 to 3.13")'
	$(PYTHON) -m venv .venv
	awk '/^[a-z]/ { keep = $$1 !~ /^($(FROM_SOURCE))==/ } keep' requirements.lock > .venv/wheels.lock
	$(BIN)/pip install --quiet --no-deps --no-compile -r .venv/wheels.lock
	SAM2_BUILD_CUDA=0 $(BIN)/pip install --quiet --no-deps --no-build-isolation -r requirements.lock
	$(BIN)/pip install --quiet --no-deps -e .
	$(COMPILE)
	touch $@

.venv/dev-installed: .venv/installed
	sed -n 's/ \\$$//; /^[a-z]/p' requirements.lock > .venv/constraints.txt
	$(BIN)/pip install --quiet --no-compile --constraint .venv/constraints.txt -e '.[dev,ray,study]'
	$(COMPILE)
	touch $@
