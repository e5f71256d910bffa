# These programs call sfstat's own parts, so that they can look behind the simulated machine.
$(patsubst %.c,$(BUILD)/%,$(wildcard tests/sfstat/test_*.c)): $(BUILD)/tests/%: \
		$(BUILD)/obj/tests/%.o $(filter-out %/main.o,$(call objects,tools/sfstat tools/cli)) \
		$(TEST_SUPPORT) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS) -lcmocka
