# Programs that know nothing of sfkit, to run under `sftest run`. Like the shim, never sanitized.

test-programs: $(BUILD)/tests/shim/habits $(BUILD)/tests/shim/habits-static $(BUILD)/tests/shim/dgemm
bench-programs: $(BUILD)/tests/shim/dgemm

$(BUILD)/tests/shim/habits $(BUILD)/tests/shim/habits-static: tests/shim/habits.c
	@mkdir -p $(@D)
	$(PLAIN_CC) $(if $(filter %-static,$@),-static) -o $@ $<

$(BUILD)/tests/shim/dgemm: tests/shim/dgemm.c
	@mkdir -p $(@D)
	$(PLAIN_CC) -o $@ $< $(shell pkg-config --cflags --libs openblas)
