# The shim of `sftest run` is loaded into other people's programs, so it links only the C library
# and is never sanitized. -fno-builtin keeps the compiler from reasoning about our own malloc().

SHIM := $(BUILD)/lib/sfkit/libsfkit-shim.so
PLAIN_CC = $(CC) -D_GNU_SOURCE -I. $(CPPFLAGS) -std=c11 -pthread -fno-builtin $(WARNINGS) \
	$(CFLAGS) $(LDFLAGS)

all: $(SHIM)
$(BUILD)/bin/sftest: | $(SHIM)

$(SHIM): $(wildcard shim/*.[ch])
	@mkdir -p $(@D)
	$(PLAIN_CC) -shared -fPIC -fvisibility=hidden -Wl,-z,initfirst,-z,now,--as-needed -o $@ \
		$(filter %.c,$^) -ldl
