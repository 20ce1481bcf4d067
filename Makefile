# Each target installs what it needs first. CMake does the building.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV = build/venv/bin
PEERS = build/peers/bin
WHEEL_TOOLS = $(CURDIR)/build/wheel-tools/bin
SENTIMENT = distilbert/distilbert-base-uncased-finetuned-sst-2-english
FUZZ = -seed=1 -runs=2000
MACOS = aarch64 x86_64
MAKEFLAGS += --no-print-directory

.PHONY: all demo test test-build test-sanitize test-threads fuzz coverage test-peers test-gpu test-arm test-windows test-windows-library test-windows-python test-macos lint lint-workflows format bench reproduce wheel clean

all:
	@scripts/install-packages build
	@cmake -S . -B build --log-level=WARNING $(CMAKE_ARGS)
	@cmake --build build -j $(JOBS) --target shapwise shapwise_shared

demo: all
	build/shapwise explain --format pretty --model $(SENTIMENT) \
	    --text "The plot is fun but confusing, and the cast never quite makes you care how it ends."
	head -n 3 examples/loans.csv | build/shapwise explain --format pretty \
	    --model examples/loans-forest.safetensors --input - --keep id

test-build:
	@scripts/install-packages build test
	@scripts/python-env venv
	@cmake -S . -B build --log-level=WARNING -DSHAPWISE_TESTS=ON -DSHAPWISE_PYTHON=ON \
	    -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python $(CMAKE_ARGS)
	@cmake --build build -j $(JOBS)

test: test-build
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(VENV)/pytest -q tests/python tests/compat

test-sanitize:
	@scripts/install-packages build test
	@cmake -S . -B build-sanitize --log-level=WARNING -DSHAPWISE_TESTS=ON \
	    -DSHAPWISE_SANITIZE=address,undefined $(CMAKE_ARGS)
	@cmake --build build-sanitize -j $(JOBS)
	ctest --test-dir build-sanitize -j $(JOBS) --output-on-failure

# The vector kernels share no more than the portable ones, and would double the time to build.
# ThreadSanitizer cannot start under the wide address randomisation of some kernels.
test-threads:
	@scripts/install-packages build test
	@cmake -S . -B build-threads --log-level=WARNING -DSHAPWISE_TESTS=ON \
	    -DSHAPWISE_SANITIZE=thread -DSHAPWISE_PORTABLE=ON $(CMAKE_ARGS)
	@cmake --build build-threads -j $(JOBS) --target api_threads
	$$(setarch -R true 2>/dev/null && echo setarch -R) build-threads/bin/api_threads

coverage:
	@scripts/install-packages build test
	@scripts/python-env venv
	@scripts/coverage $(CURDIR)/$(VENV) $(JOBS)

fuzz:
	@scripts/install-packages build fuzz
	@cmake -S . -B build-fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DSHAPWISE_FUZZ=ON \
	    -DSHAPWISE_SANITIZE=address,undefined $(CMAKE_ARGS)
	@cmake --build build-fuzz -j $(JOBS) --target fuzzers
	@ls tests/fuzz/fuzz_*.c | xargs basename -s .c | \
	    xargs -P $(JOBS) -I NAME scripts/fuzz build-fuzz/bin/NAME $(FUZZ)

test-peers: test-build
	@scripts/install-packages peers
	@scripts/python-env peers
	$(PEERS)/pytest -q --durations=10 tests/peers

test-gpu: test-build
	@scripts/python-env peers
	$(PEERS)/pytest -q tests/gpu

# Nothing compiles these files again, so a compiler cache would only cost time.
CROSS = -G Ninja --log-level=WARNING -DSHAPWISE_PINNED=ON -DSHAPWISE_HUB=OFF \
    -DSHAPWISE_SOURCES=$(CURDIR)/build/sources -DCMAKE_C_COMPILER_LAUNCHER=

# LEAVE_OUT= runs every C test. The demo's text would take qemu too long.
LEAVE_OUT = -LE 'slow|heavy'

test-arm: test-build
	@scripts/install-packages arm
	@scripts/fetch-sources
	@scripts/fetch-arm-root
	@cmake -S . -B build-arm $(CROSS) -DCMAKE_TOOLCHAIN_FILE=cmake/toolchains/arm.cmake \
	    -DSHAPWISE_TESTS=ON -DCMAKE_C_FLAGS_RELEASE=-O1 -DSHAPWISE_KERNEL_FLAGS=-O3 $(CMAKE_ARGS)
	@cmake --build build-arm -j $(JOBS) -- --quiet
	scripts/check-arm-loops build-arm/shapwise
	scripts/qemu build-arm/shapwise info | grep dotprod
	QEMU_CPU=cortex-a72 scripts/qemu build-arm/shapwise info | grep scalar
	ctest --test-dir build-arm -j $(JOBS) --output-on-failure $(LEAVE_OUT)
	$(VENV)/pytest -q tests/platforms/test_agreement.py --foreign "scripts/qemu build-arm/shapwise"

test-windows: test-windows-library test-build
	scripts/wine --during $(VENV)/pytest -q tests/platforms \
	    --foreign "scripts/wine build-windows/shapwise.exe"

test-windows-python: test-windows-library test-build
	scripts/wine --during scripts/test-windows-python

# The part that needs no native build.
test-windows-library:
	@scripts/install-packages build windows
	@scripts/fetch-sources
	@cmake -S . -B build-windows $(CROSS) -DCMAKE_TOOLCHAIN_FILE=cmake/toolchains/windows.cmake \
	    -DSHAPWISE_TESTS=ON -DCMAKE_C_FLAGS_RELEASE=-O1 $(CMAKE_ARGS)
	@cmake --build build-windows -j $(JOBS) -- --quiet
	scripts/wine --during ctest --test-dir build-windows -j $(JOBS) -LE slow --output-on-failure

# Compiles and links. Nothing here can run the result.
test-macos: $(MACOS:%=test-macos-%)
test-macos-%: export ZIG_GLOBAL_CACHE_DIR = $(CURDIR)/build-macos/cache
test-macos-%:
	@scripts/install-packages build macos
	@scripts/fetch-sources
	@scripts/python-env zig
	@cmake -S . -B build-macos/$* $(CROSS) -DARCH=$* -DCMAKE_C_FLAGS_RELEASE="-O0 -g0" \
	    -DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/toolchains/macos.cmake $(CMAKE_ARGS) \
	    -DZIG=$$(build/zig/bin/python -c 'import ziglang; print(*ziglang.__path__)')/zig
	@cmake --build build-macos/$* -j $(JOBS) -- --quiet
	@echo "The library and the command link for macOS on $*."

wheel:
	@scripts/install-packages build
	@scripts/fetch-sources
	@scripts/python-env wheel-tools
	@scripts/build-wheel

lint-workflows:
	@scripts/python-env wheel-tools
	PATH=$(WHEEL_TOOLS):$$PATH actionlint
	@for platform in linux macos windows; do \
	    $(WHEEL_TOOLS)/cibuildwheel --platform $$platform --print-build-identifiers || exit; done

bench: test-build
	@scripts/install-packages peers
	@scripts/python-env peers
	@scripts/python-env nncf
	PYTHONPATH=python $(PEERS)/python -m bench $(BENCH)

reproduce: test-build
	@scripts/install-packages peers
	@scripts/python-env peers
	PYTHONPATH=python $(PEERS)/python -m reproduce $(REPRODUCE)

C_FILES = $(shell find include src cli python tests bench examples -name '*.[ch]')

lint: test-build
	@scripts/install-packages lint
	@scripts/check-includes
	@clang-format --dry-run -Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | grep -Ev '/windows/|dotprod' | xargs -n 8 -P $(JOBS) \
	    clang-tidy --quiet -p build --extra-arg=-fno-caret-diagnostics
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy

format: test-build
	@scripts/install-packages lint
	@clang-format -i $(C_FILES)
	$(VENV)/ruff format

clean:
	rm -rf build build-sanitize build-threads build-fuzz build-coverage build-wheel build-arm build-windows build-macos dist python/shapwise/_native.abi3.so
