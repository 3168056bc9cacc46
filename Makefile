PYTHON ?= python3
BIN := .venv/bin
export PATH := $(abspath $(BIN)):$(PATH)

CPP_SOURCES := $(wildcard cpp/*/*.[ch]pp)
CUDA_SOURCES := $(wildcard python/latentx/cuda/kernels/*)
PY_SOURCES := $(shell find python -name '*.py')
INSTALL = $(BIN)/pip install --quiet --no-build-isolation --editable .

.PHONY: test demo bench lint format dev clean

# Without SCIPY_ARRAY_API, scikit-learn skips one of its checks.
test: .venv/latentx.stamp .venv/test.group
	SCIPY_ARRAY_API=1 $(BIN)/pytest $(ARGS)

demo: .venv/latentx.stamp .venv/test.group
	$(BIN)/python examples/demo.py demo.png

bench: .venv/latentx.stamp .venv/test.group .venv/bench.group
	$(BIN)/python -m bench $(ARGS)

lint: .venv/latentx.stamp .venv/lint.group
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_SOURCES) $(CUDA_SOURCES)

format: .venv/lint.group
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP_SOURCES) $(CUDA_SOURCES)

# An incremental build of one module through ccache. Set LATENTX_ISA to the same name to run it.
ISA ?= x86-64-v3
dev: .venv/build.group
	rm -f .venv/latentx.stamp
	$(INSTALL) -Cbuild-dir=build/$(ISA) -Ccmake.define.LATENTX_ISAS=$(ISA) \
		-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache

clean:
	rm -rf .venv build demo.png

.venv/pip.stamp:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

# A dependency group of pyproject.toml.
.PRECIOUS: .venv/%.group
.venv/%.group: pyproject.toml .venv/pip.stamp
	$(BIN)/pip install --quiet --group $*
	touch $@

.venv/latentx.stamp: .venv/build.group CMakeLists.txt $(CPP_SOURCES) $(PY_SOURCES)
	@echo "Building latentx; the first time takes a few minutes."
	$(INSTALL) -Cbuild-dir=build/all \
		-Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=$(if $(WERROR),ON,OFF)
	touch $@
