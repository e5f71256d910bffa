test-programs: $(BUILD)/tests/probe/scenes

# ThreadSanitizer mixes with no other, so only the plain build has this one.
ifndef SANITIZE
test-programs: $(BUILD)/tests/probe/scenes-tsan

$(BUILD)/tests/probe/scenes-tsan: tests/probe/scenes.c $(wildcard probe/*.c) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $(SF_CPPFLAGS) -O1 -fsanitize=thread $^ $(SF_LIBS)
endif
