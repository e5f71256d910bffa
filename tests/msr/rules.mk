# test_msr.c plays the kernel's part in these calls.
$(BUILD)/tests/msr/test_msr: EXTRA_LIBS := -Wl,--wrap=ioctl,--wrap=pwrite
