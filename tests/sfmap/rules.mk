# test_slices runs the example, built as a user would build it: against sfkit.h alone.

$(BUILD)/tests/sfmap/example: $(BUILD)/obj/examples/slices.o $(BUILD)/lib/libsfkit.a
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS)

test-programs: $(BUILD)/tests/sfmap/example
