# Each target creates .venv if it is missing, and installs what it needs there.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find cpp tests -name '*.[ch]pp') $(wildcard cuda/*)

KERNEL_TESTS := tests/coding tests/selection tests/graphs

.PHONY: demo test test-full sanitize lint format stubs bench gpu-check clean

demo: .venv/.lab
	$(BIN)/pollenfast demo -o demo

test: .venv/.test
	$(BIN)/pytest

# Adds the slow checks: inputs past 2³¹ entries (20 GB of memory), and the sanitizers.
test-full: test sanitize
	$(BIN)/pytest -m slow

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1
sanitize: .venv/.test
	$(BIN)/pip install -q --no-deps --upgrade --target build/sanitized . \
	  -Cbuild-dir=build/sanitize -Cinstall.strip=false -Ccmake.define.CMAKE_CXX_FLAGS="$(SANITIZERS)"
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	  PYTHONPATH=build/sanitized:$$($(BIN)/python -c 'import site; print(*site.getsitepackages())') \
	  $(BIN)/python -S -m pytest -q -k 'not backwards' $(KERNEL_TESTS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)

format: .venv/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(NATIVE)

# Run after changing a binding.
stubs: .venv/.dev
	$(BIN)/pybind11-stubgen pollenfast._core -o python
	$(BIN)/ruff check --fix-only python/pollenfast/_core.pyi
	$(BIN)/ruff format python/pollenfast/_core.pyi

# make bench DATA=folder THREADS=2
bench: .venv/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
	  $(BIN)/pytest bench --ignore bench/gpu -q --benchmark-quiet --threads $(or $(THREADS),1) $(if $(DATA),--data $(DATA))

# Builds, tests and times the CUDA kernels. It fetches nothing: $(PYTHON) must already have the
# packages that docs/gpu.md lists.
gpu-check: export PYTHONPATH := $(CURDIR)/build/gpu
gpu-check:
	$(PYTHON) -m pip install -q --no-index --no-deps --no-build-isolation --upgrade --target build/gpu .
	$(PYTHON) -m pytest -q --gpu -m 'cuda and not slow' tests/cuda $(KERNEL_TESTS)
	$(PYTHON) -m pytest bench/gpu -q --benchmark-quiet

clean:
	rm -rf build dist demo

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp an extra. Python files are used where they lie; C++ changes rebuild the extension.
.venv/.%: pyproject.toml CMakeLists.txt $(NATIVE) | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@
