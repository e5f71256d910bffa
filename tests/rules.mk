# tests/FOLDER/test_*.c are cmocka programs; pytest runs them together with test_*.py.
# A folder's own rules.mk adds what else its tests need to `test-programs`.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
TEST_SUPPORT := $(BUILD)/obj/libtestsupport.a

.PHONY: test test-programs

$(TEST_SUPPORT): $(call objects,tests/support)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_SUPPORT) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS) -lcmocka $(EXTRA_LIBS)

test-programs: all $(UNIT_TESTS)

test: test-programs $(if $(SANITIZE),,fuzzers)
	SFKIT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(PYTEST_FLAGS)
