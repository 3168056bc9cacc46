PYTHON ?= python3
BIN := .venv/bin
export PATH := $(abspath $(BIN)):$(PATH)

CPP_SOURCES := $(wildcard cpp/*/*.[ch]pp)
CUDA_SOURCES := $(wildcard python/latentx/cuda/kernels/*)
PY_SOURCES := $(shell find python -name '*.py')
INSTALL = $(BIN)/pip install --quiet --no-build-isolation --editable .

.PHONY: test demo bench docs lint format dev wheel check-install check-clang check-aarch64 clean

# Without SCIPY_ARRAY_API, scikit-learn skips one of its checks.
test: .venv/latentx.stamp .venv/test.group
	SCIPY_ARRAY_API=1 $(BIN)/pytest $(ARGS)

demo: .venv/latentx.stamp .venv/test.group
	$(BIN)/python examples/demo.py demo.png

bench: .venv/latentx.stamp .venv/test.group .venv/bench.group
	$(BIN)/python -m bench $(ARGS)

docs: .venv/latentx.stamp .venv/test.group .venv/docs.group
	$(BIN)/sphinx-build -W --keep-going -b html docs build/docs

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

# The wheel is built from the sdist, which shows that the sdist is whole.
wheel: .venv/wheel.group
	rm -rf build/wheel dist
	$(BIN)/pyproject-build --outdir build/wheel
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist
	$(BIN)/python packaging/check_wheel.py dist/*.whl

# docs/installing.md describes these. ARGS goes to pytest.
NEWEST_PYTHON ?= python3.15
CHECKS ?= wheel no_avx from_git oldest newest
CLANG ?= clang++

check-install: wheel
	NEWEST_PYTHON=$(NEWEST_PYTHON) packaging/check.sh "$(CHECKS)" $(ARGS)

check-clang: .venv/wheel.group
	CXX=$(CLANG) packaging/check.sh kernels $(ARGS)

check-aarch64: .venv/latentx.stamp .venv/test.group .venv/wheel.group \
		build/aarch64/usr/bin/emulated-python
	CXX=aarch64-linux-gnu-g++ packaging/check.sh aarch64 $(ARGS)

build/aarch64/usr/bin/emulated-python: packaging/aarch64_python.sh
	$< build/aarch64

clean:
	rm -rf .venv build dist demo.png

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
