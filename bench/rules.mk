# bench/bench_*.py each compare one feature with its peer; bench/*.c are their timed programs.
# `make bench ONLY=probe` runs one of them.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

.PHONY: bench bench-programs

$(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS) $(EXTRA_LIBS)

bench-programs: all $(BENCH_PROGRAMS)

bench: bench-programs
	SFKIT_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/support:python $(PYTHON) bench/run.py $(ONLY)
