# The probes are timed as most programs have them: from the shared library.
$(BUILD)/bench/probe_pairs: $(BUILD)/obj/bench/probe_pairs.o $(BUILD)/lib/libsfkit.so
	@mkdir -p $(@D)
	$(LINK) $< -L$(BUILD)/lib -lsfkit -Wl,-rpath,'$$ORIGIN/../lib'
