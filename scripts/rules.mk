# `make lint` checks all code, tests included. `make format` lays out the C.

sources = $(sort $(wildcard $(foreach depth,*/ */*/,$(addprefix $(depth),$1))))
C_SOURCES := $(filter-out build/% debian/%,$(call sources,*.c))
C_FILES := $(C_SOURCES) $(filter-out build/% debian/%,$(call sources,*.h *.cc *.cpp))
SHELL_SCRIPTS := .ci/run tests/qemu/get-kernel $(filter-out %.mk,$(wildcard scripts/*)) \
	$(filter-out build/% debian/%,$(call sources,*.sh *.bash *.sbatch))

.PHONY: lint lint-format lint-tidy lint-shell lint-python lint-types format

lint: lint-format lint-tidy lint-shell lint-python lint-types

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(C_SOURCES:%.c=build/tidy/%.ok)

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- -std=c11 -fopenmp -fno-caret-diagnostics $(WARNINGS) $(SF_CPPFLAGS) \
		$(shell pkg-config --cflags fuse3 openblas)
	@touch $@

lint-shell:
	shellcheck $(SHELL_SCRIPTS)

lint-python:
	$(PYTHON) -m flake8

lint-types:
	cd python && $(PYTHON) -m mypy --cache-dir ../build/mypy sfkit

format:
	clang-format -i $(C_FILES)
