# fuzz/NAME.c is a libFuzzer target, and fuzz/seeds/NAME/ its first inputs. `make fuzzers` builds
# them as build/libfuzzer/fuzz/NAME; the tests give each a short seeded run.

.PHONY: fuzzers

$(BUILD)/fuzz/%: $(BUILD)/obj/fuzz/%.o $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(SF_LIBS) $(EXTRA_LIBS)

fuzzers:
	$(MAKE) BUILD=build/libfuzzer CC=clang SANITIZE=address,undefined \
		CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link' \
		$(patsubst %.c,build/libfuzzer/%,$(wildcard fuzz/*.c))
