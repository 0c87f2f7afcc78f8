# Each target first installs what it needs: system packages (on Debian and Ubuntu) and .venv.
#
#   make demo      build, and train a convolutional network on Fashion-MNIST
#   make python    build the Python package in place, for .venv/bin/python
#   make test      build everything, and run the C++ and Python tests
#   make sanitize  run the C++ tests under ASan, UBSan and TSan, and the Python tests under the first two
#   make test-arm  cross-build the C++ tests for aarch64 (NEON), and run them under qemu-user
#   make lint      check formatting, C++ and Python; `make format` mends the formatting
#   make bench     time Eagerflow beside TensorFlow, PyTorch and JAX, and update docs/benchmarks.md
#   make fuzz      give damaged input to the parsers: each of TARGETS, for SECONDS
#   make wheel     build a self-contained wheel in dist/
#   make install   install the C++ library and its CMake package under PREFIX
#   make conformance   compare results and signatures with real TensorFlow, installed under PEERS
#   make api-page      write docs/api.md, the list of what is implemented

PYTHON ?= python3
PREFIX ?= /usr/local
BUILD ?= build
PEERS ?= $(BUILD)/peers
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

VENV := .venv
RUN := $(VENV)/bin/python -m
NINJA := cmake --build $(BUILD) --parallel $(JOBS)
CONFIGURE = cmake -S . -B $(@D) -G Ninja -DCMAKE_UNITY_BUILD=ON -DEAGERFLOW_TESTS=ON \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$$(command -v ccache)"
WITH_PYTHON := -DEAGERFLOW_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python"
CPP_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.h'))

.PHONY: api-page bench conformance demo python all test lint format wheel install clean packages lint-packages
.PHONY: sanitize sanitize-address sanitize-thread sanitize-python test-arm

demo: python
	$(RUN) eagerflow demo

python: $(BUILD)/build.ninja
	$(NINJA) --target stubs

all: $(BUILD)/build.ninja
	$(NINJA) --target all stubs

test: all
	@scripts/install_packages.sh test
	ctest --test-dir $(BUILD) --output-on-failure
	$(RUN) pytest

# Builds and runs the C++ tests in the folder of the rule's first prerequisite.
define run_cpp_tests
cmake --build $(<D) --parallel $(JOBS) --target cpp_tests
ctest --test-dir $(<D) --parallel $(JOBS) --output-on-failure --label-regex cpp_tests
endef

sanitize: sanitize-address sanitize-thread sanitize-python

# New memory is filled with NaNs, so that a result which depends on it is wrong.
sanitize-%: export ASAN_OPTIONS := allocator_may_return_null=1:malloc_fill_byte=255:max_malloc_fill_size=16777216
sanitize-%: export UBSAN_OPTIONS := print_stacktrace=1
sanitize-%: export TSAN_OPTIONS := allocator_may_return_null=1:halt_on_error=1

sanitize-address: $(BUILD)/address/build.ninja
	$(run_cpp_tests)

sanitize-thread: $(BUILD)/thread/build.ninja
	$(run_cpp_tests)

sanitize-python: $(BUILD)/address/build.ninja
	cmake --build $(<D) --parallel $(JOBS) --target _core
	scripts/run_sanitized_python_tests.sh $(<D) $(VENV)/bin/python $(CASES)

test-arm: $(BUILD)/arm/build.ninja
	$(run_cpp_tests)

# clang-tidy reads the unity sources, and Highway's loops for one instruction set only.
lint: python lint-packages
	@clang-format --dry-run --Werror $(CPP_FILES)
	$(RUN) ruff format --check
	$(RUN) ruff check
	$(RUN) mypy
	run-clang-tidy -quiet -p $(BUILD) -j $(JOBS) -config "$$(cat .clang-tidy)" \
	  -extra-arg=-DHWY_COMPILE_ONLY_STATIC '^(?!.*(nanobind|/_deps/))'

format: $(VENV)/ready lint-packages
	@clang-format -i $(CPP_FILES)
	$(RUN) ruff format

api-page: python
	$(VENV)/bin/python scripts/write_api_page.py

# CASES chooses suites and cases, as in `make conformance CASES="ops:conv layers"`.
conformance: python
	$(VENV)/bin/python tests/conformance/run.py --peers $(PEERS) --cache $(BUILD)/conformance $(CASES)

bench: python
	cmake $(BUILD) -DEAGERFLOW_BENCHMARKS=ON
	$(NINJA) --target kernels_benchmark convnet_benchmark features_benchmark
	$(BUILD)/benchmarks/kernels_benchmark
	$(VENV)/bin/python benchmarks/compare.py --peers $(PEERS) --cpp-programs $(BUILD)/benchmarks

TARGETS ?= text_files records images checkpoints saved_models strings python_readers
SECONDS ?= 600

.PHONY: fuzz fuzz-python
fuzz: $(if $(filter python_readers,$(TARGETS)),fuzz-python) | packages
	@scripts/install_packages.sh fuzz
	cmake -S . -B $(BUILD)/fuzz -G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_COMPILER=clang++ -DEAGERFLOW_FUZZ=ON
	cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzz
	PYTHON=$(VENV)/bin/python tests/fuzz/run.sh $(BUILD)/fuzz $(SECONDS) $(TARGETS)

fuzz-python: python
	$(RUN) pip install --quiet --group fuzz

# auditwheel copies the shared libraries that the extension needs into the wheel.
wheel: $(VENV)/ready
	$(RUN) pip install --quiet --group wheel
	rm -rf $(BUILD)/wheel
	$(RUN) pip wheel --no-deps --wheel-dir $(BUILD)/wheel .
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" $(RUN) auditwheel repair --wheel-dir dist $(BUILD)/wheel/*.whl

install: $(BUILD)/build.ninja
	$(NINJA) --target eagerflow
	cmake --install $(BUILD) --prefix "$(PREFIX)"

clean:
	rm -rf $(BUILD) dist python/eagerflow/_core.*

packages:
	@scripts/install_packages.sh build

lint-packages: | packages
	@scripts/install_packages.sh lint

# The .pth file puts the package, as built in place, on the environment's path.
$(VENV)/ready: pyproject.toml | packages
	$(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet --upgrade 'pip>=25.1'
	$(RUN) pip install --quiet --group dev
	echo "$(CURDIR)/python" > "$$(echo $(VENV)/lib/python*/site-packages)/eagerflow.pth"
	touch $@

$(BUILD)/build.ninja: $(VENV)/ready
	$(CONFIGURE) $(WITH_PYTHON) -DEAGERFLOW_BENCHMARKS=ON

$(BUILD)/address/build.ninja: $(VENV)/ready
	$(CONFIGURE) $(WITH_PYTHON) -DEAGERFLOW_SANITIZE=address

$(BUILD)/thread/build.ninja: | packages
	$(CONFIGURE) -DEAGERFLOW_SANITIZE=thread

$(BUILD)/arm/build.ninja:
	@scripts/install_packages.sh arm
	scripts/unpack_arm_libraries.sh $(@D)/root
	$(CONFIGURE) --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT="$(abspath $(@D))/root"
