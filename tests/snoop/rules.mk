test-programs: $(BUILD)/tests/snoop/example

$(BUILD)/tests/snoop/example: $(BUILD)/obj/examples/pick.o $(BUILD)/lib/libsfkit.a
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS)
