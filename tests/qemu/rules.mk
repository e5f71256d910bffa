test-programs: $(BUILD)/tests/qemu/guest
