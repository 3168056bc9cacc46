PYTHON ?= python3
VENV := .venv
BUILD := -Cbuild-dir=build/all
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

CPP_SOURCES := $(wildcard cpp/*/*.[ch]pp)
FORMATTED := $(CPP_SOURCES) tests/strength/pool.cpp
PY_SOURCES := $(shell find python -name '*.py')
INSTALL = $(BIN)/pip install --quiet --no-build-isolation --editable .

.PHONY: test demo bench docs lint format dev sanitize sanitize-threads wheel check-install \
	check-clang check-aarch64 clean

# Without SCIPY_ARRAY_API, scikit-learn skips one of its checks. ARGS=-n0 keeps to one process.
test: $(VENV)/latentx.stamp $(VENV)/test.group
	SCIPY_ARRAY_API=1 $(RUN_WITH) $(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

demo: $(VENV)/latentx.stamp $(VENV)/test.group
	$(BIN)/python examples/demo.py demo.png

bench: $(VENV)/latentx.stamp $(VENV)/test.group $(VENV)/bench.group
	$(BIN)/python -m bench $(ARGS)

docs: $(VENV)/latentx.stamp $(VENV)/test.group $(VENV)/docs.group
	$(BIN)/sphinx-build -W --keep-going -b html docs build/docs

lint: $(VENV)/latentx.stamp $(VENV)/lint.group
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(FORMATTED)

format: $(VENV)/lint.group
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(FORMATTED)

# An incremental build of one module through ccache. Set LATENTX_ISA to the same name to run it.
ISA ?= x86-64-v3
dev: $(VENV)/build.group
	rm -f $(VENV)/latentx.stamp
	$(INSTALL) -Cbuild-dir=build/$(ISA) -Ccmake.define.LATENTX_ISAS=$(ISA) \
		-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache

# One module, in an environment of its own. Python is not instrumented, so the runtime is loaded
# first, with the C++ library in which it looks for exceptions. The tests that cap or measure memory,
# those of other modules, and those on real data, which would take hours, are left out.
SANITIZED_BUILD = -Cbuild-dir=build/sanitize/$(ISA) -Ccmake.define.LATENTX_ISAS=$(ISA) \
	-Ccmake.build-type=RelWithDebInfo -Ccmake.define.CMAKE_CXX_FLAGS_RELWITHDEBINFO='-O1 -g1 \
	-DNDEBUG -fsanitize=address,undefined -fno-sanitize-recover=all'
RUNTIMES = $(foreach name,asan stdc++,$(shell $(CXX) -print-file-name=lib$(name).so))
SANITIZED_RUN = LATENTX_DATA= LATENTX_ISA=$(ISA) LD_PRELOAD='$(RUNTIMES)' \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
LEFT_OUT = memory_cap or adds_at_most or older_processor \
	$(addprefix or ,$(filter-out $(ISA),baseline x86-64-v3 x86-64-v4))

sanitize: sanitize-threads
	$(MAKE) test VENV=build/sanitize/venv-$(ISA) BUILD="$(SANITIZED_BUILD)" \
		RUN_WITH="$(SANITIZED_RUN)" ARGS="--capture=sys -k 'not ($(LEFT_OUT))' $(ARGS)"

# GCC's ThreadSanitizer cannot start where addresses are as random as newer kernels make them.
sanitize-threads:
	mkdir -p build/sanitize
	$(CXX) -std=c++20 -O1 -g -fsanitize=thread -Wno-tsan -Wno-ignored-attributes -Icpp \
		-isystem cpp/third_party/eigen tests/strength/pool.cpp cpp/core/threads.cpp \
		-o build/sanitize/pool
	setarch -R build/sanitize/pool

# The wheel is built from the sdist, which shows that the sdist is whole.
wheel: $(VENV)/wheel.group
	rm -rf build/wheel dist
	$(BIN)/pyproject-build --outdir build/wheel
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist
	$(BIN)/python packaging/check_wheel.py dist/*.whl

# docs/installing.md describes these. ARGS goes to pytest.
CHECKS ?= wheel no_avx from_git oldest newest
CLANG ?= clang++

check-install: wheel
	packaging/check.sh "$(CHECKS)" $(ARGS)

check-clang: $(VENV)/wheel.group
	CXX=$(CLANG) packaging/check.sh kernels $(ARGS)

check-aarch64: $(VENV)/latentx.stamp $(VENV)/test.group $(VENV)/wheel.group \
		build/aarch64/bin/emulated-python
	CXX=aarch64-linux-gnu-g++ packaging/check.sh aarch64 $(ARGS)

build/aarch64/bin/emulated-python: packaging/aarch64_python.sh
	$< build/aarch64

clean:
	rm -rf .venv build dist demo.png

$(VENV)/pip.stamp:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

# implicit is built from its source, which would fetch more if it found a CUDA compiler.
$(VENV)/bench.group: export IMPLICIT_DISABLE_CUDA = 1

# A dependency group of pyproject.toml.
.PRECIOUS: $(VENV)/%.group
$(VENV)/%.group: pyproject.toml $(VENV)/pip.stamp
	$(BIN)/pip install --quiet --group $*
	touch $@

$(VENV)/latentx.stamp: $(VENV)/build.group CMakeLists.txt $(CPP_SOURCES) $(PY_SOURCES)
	@echo "Building latentx; the first time takes a few minutes."
	$(INSTALL) $(BUILD) \
		-Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=$(if $(WERROR),ON,OFF)
	touch $@
