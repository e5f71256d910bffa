$(BUILD)/obj/tests/fuse/%.o: SF_CPPFLAGS += $(shell pkg-config --cflags fuse3)
$(BUILD)/tests/fuse/devices: EXTRA_LIBS = $(shell pkg-config --libs fuse3)
test-programs: $(BUILD)/tests/fuse/devices
