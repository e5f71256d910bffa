# all, test, lint, bench, install, clean. Everything built goes under build/.
# SANITIZE=address,undefined builds into a folder of its own; WERROR=1 makes warnings fatal.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
VERSION := $(shell sed -n 's/^\#define SFKIT_VERSION "\(.*\)"/\1/p' include/sfkit.h)
SONAME := libsfkit.so.$(firstword $(subst ., ,$(VERSION)))
PYTHON ?= /usr/bin/python3
OBJCOPY ?= objcopy

PACKAGES := hwloc libpci numa jansson zlib
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
SF_CPPFLAGS := -D_GNU_SOURCE -I. -Iinclude $(shell pkg-config --cflags $(PACKAGES))
SF_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -fopenmp -pthread $(WARNINGS) $(SANITIZER)
SF_LIBS := $(shell pkg-config --libs $(PACKAGES)) -lm
LINK = $(CC) $(SF_CFLAGS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@

# From the top down: a folder includes only those after it.
LAYERS := snoop mapping probe counters report machine host sim msr pci base
TOOLS := $(filter-out cli,$(notdir $(patsubst %/,%,$(wildcard tools/*/))))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$1)))
LIBRARY_OBJECTS := $(call objects,$(LAYERS))
# Tools, tests and benchmarks link this one, which still has the internal names.
INTERNAL := $(BUILD)/obj/libinternal.a

.PHONY: all tools libraries clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: tools libraries
tools: $(TOOLS:%=$(BUILD)/bin/%)
libraries: $(BUILD)/lib/libsfkit.a $(BUILD)/lib/libsfkit.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SF_CPPFLAGS) $(CPPFLAGS) $(SF_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(INTERNAL): $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $$(call objects,tools/$$* tools/cli) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $^ $(SF_LIBS)

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,-z,nodelete \
		-Wl,--version-script=packaging/libsfkit.map $^ $(SF_LIBS)

$(BUILD)/lib/libsfkit.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

# One object with everything but sfkit.h made local, so that it cannot clash with a user's names.
$(BUILD)/lib/libsfkit.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(LD) -r -d -o $(BUILD)/obj/libsfkit.o $^
	$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='sf_*' $(BUILD)/obj/libsfkit.o
	$(AR) rcs $@ $(BUILD)/obj/libsfkit.o

clean:
	rm -rf build

include $(wildcard */rules.mk tests/*/rules.mk)
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
