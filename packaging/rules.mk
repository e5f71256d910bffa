# `make install`, with PREFIX, LIBDIR and DESTDIR. Manual pages need scdoc, and are left out without.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SHARE := $(PREFIX)/share
# So that a program built with sfkit.pc runs, where the dynamic linker does not look by itself.
RPATH := $(if $(filter /usr /usr/,$(PREFIX)),, -Wl$(comma)-rpath$(comma)$${libdir})
MAN_PAGES := $(if $(shell command -v scdoc),$(patsubst %.scd,$(BUILD)/%,$(wildcard man/*.scd)))

.PHONY: install man deb

man: $(MAN_PAGES)

$(BUILD)/man/%: man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

install: all man
	install -D -t $(DESTDIR)$(PREFIX)/bin $(TOOLS:%=$(BUILD)/bin/%)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include include/sfkit.h
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/lib/libsfkit.a $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libsfkit.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/sfkit $(BUILD)/lib/sfkit/libsfkit-shim.so
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(SF_LIBS) -fopenmp -pthread|; s|@RPATH@|$(RPATH)|' \
		packaging/sfkit.pc.in >$(DESTDIR)$(LIBDIR)/pkgconfig/sfkit.pc
	$(foreach page,$(MAN_PAGES),install -D -m 644 -t \
		$(DESTDIR)$(SHARE)/man/man$(subst .,,$(suffix $(page))) $(page) &&) true
	$(foreach tool,$(TOOLS),install -D -m 644 packaging/completion.bash \
		$(DESTDIR)$(SHARE)/bash-completion/completions/$(tool) &&) true
	install -D -m 644 -t $(DESTDIR)$(SHARE)/doc/sfkit README.md
	install -D -m 644 -t $(DESTDIR)$(SHARE)/doc/sfkit/docs $(wildcard docs/*.md docs/*.png)
	install -D -m 644 -t $(DESTDIR)$(SHARE)/doc/sfkit/examples $(wildcard examples/*.c)
	install -D -t $(DESTDIR)$(SHARE)/sfkit packaging/ensemble.sbatch

# From a copy, since dpkg-buildpackage cleans the tree and writes beside it.
deb:
	rm -rf build/deb
	mkdir -p build/deb/sfkit
	git ls-files -z | xargs -0 cp --parents -t build/deb/sfkit
	cd build/deb/sfkit && env -u MAKEFLAGS -u MAKELEVEL PATH=/usr/sbin:/usr/bin:/sbin:/bin \
		dpkg-buildpackage --build=binary --no-sign
