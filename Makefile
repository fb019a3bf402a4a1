PYTHON ?= python3
PEERS_PYTHON ?= python3.14
BIN := .venv/bin
OTHER_WIDTH := $(shell grep -sqw avx512f /proc/cpuinfo && echo 32 || echo 64)

.PHONY: demo test lint bench sweep

demo: .venv/.installed
	$(BIN)/surefit demo

# The kernel tests run twice more: for AVX2, with bounds checks and the vector width that this CPU does not
# use, and for baseline x86-64.
test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile --durations=10
ifeq ($(shell grep -sqw avx2 /proc/cpuinfo && echo yes),yes)
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma NUMBA_BOUNDSCHECK=1 SUREFIT_REGISTER_BYTES=$(OTHER_WIDTH) \
		$(BIN)/pytest -q -n 2 --dist loadfile -m kernels tests
	NUMBA_CPU_NAME=x86-64 NUMBA_CPU_FEATURES= $(BIN)/pytest -q -n 2 --dist loadfile -m kernels tests
else
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile -m kernels tests
endif

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-bench .venv-peers/.installed
	$(BIN)/python -m benchmarks $(ROWS)

sweep: .venv/.installed-bench .venv-peers/.installed
	$(BIN)/python -m benchmarks.sweep $(CELLS)

# Peers that will not install are shown as missing.
.venv-peers/.installed: pyproject.toml
	-$(PEERS_PYTHON) -m venv .venv-peers && .venv-peers/bin/pip install --quiet --group peers && touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e ".[$*]"
	touch $@
