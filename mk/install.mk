# SPDX-License-Identifier: GPL-2.0 OR MIT
# make install [PREFIX=/usr/local] [DESTDIR=]   with DESTDIR it only builds and copies
# make uninstall                                keeps the configuration and the store
# make deb                                      Debian packages, in build/deb/

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
LIBEXECDIR ?= $(PREFIX)/libexec
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
# DKMS looks nowhere else.
DKMSDIR := /usr/src/bpv-$(VERSION)

.PHONY: man install install-files uninstall uninstall-files deb check-packages

MANUALS := $(patsubst docs/%.scd,$(BUILD)/%,$(wildcard docs/man/*.scd))
man: $(MANUALS)
check-lint: man
$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	$(call quiet,MAN) scdoc <$< >$@.new && mv $@.new $@

FILL_IN := sed $(foreach name,VERSION SBINDIR LIBEXECDIR,-e 's|@$(name)@|$($(name))|g')

# $(call installs,MODE,DESTINATION,SOURCE[,FILTER])
define installs
INSTALLED += $(2)
.PHONY: install$(2)
install-files: install$(2)
install$(2): $(3)
	$$(call quiet,INST) $(or $(4),cat) $(3) | install -D -m $(1) /dev/stdin "$$(DESTDIR)$(2)"
endef
install_as = $(eval $(call installs,$(1),$(2),$(3),$(4)))

$(call install_as,755,$(BINDIR)/bpv,$(BUILD)/bpv)
$(call install_as,755,$(SBINDIR)/bpvd,$(BUILD)/bpvd)
$(if $(filter mqtt,$(WITHOUT)),,$(call install_as,755,$(SBINDIR)/bpv-hub,$(BUILD)/bpv-hub))
$(call install_as,755,$(LIBEXECDIR)/bpv/grant-adc,packaging/grant-adc.sh)
$(call install_as,644,$(PREFIX)/include/linux/bpv.h,include/uapi/linux/bpv.h)
$(call install_as,644,$(PREFIX)/share/bash-completion/completions/bpv,userspace/bpv/completion.bash)
$(call install_as,644,$(PREFIX)/lib/sysusers.d/bpv.conf,packaging/sysusers.conf)
$(call install_as,644,$(PREFIX)/lib/tmpfiles.d/bpv.conf,packaging/tmpfiles.conf)
$(call install_as,644,$(UDEVDIR)/60-bpv.rules,packaging/60-bpv.rules.in,$(FILL_IN))
$(call install_as,644,$(DKMSDIR)/dkms.conf,packaging/dkms.conf.in,$(FILL_IN))
$(foreach file,userspace/hub/bpv-hub.conf $(wildcard userspace/hub/brokers/*),\
	$(call install_as,$(if $(filter %.sh,$(file)),755,644),$(file:userspace/hub/%=$(PREFIX)/share/bpv/%),$(file)))
UNITS := bpvd.service $(if $(filter mqtt,$(WITHOUT)),,bpv-hub.service)
$(foreach unit,$(if $(filter systemd,$(WITHOUT)),,$(UNITS)),\
	$(call install_as,644,$(UNITDIR)/$(unit),packaging/$(unit).in packaging/common.service,$(FILL_IN)))
$(foreach page,$(MANUALS),\
	$(call install_as,644,$(PREFIX)/share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)),$(page)))
$(foreach file,$(wildcard LICENSES/*),\
	$(call install_as,644,$(PREFIX)/share/licenses/bpv/$(notdir $(file)),$(file)))
$(foreach file,Kbuild include/uapi/linux/bpv.h $(wildcard $(foreach folder,include/compat kernel kernel/*,\
	$(folder)/Kbuild $(folder)/*.[ch])),$(call install_as,644,$(DKMSDIR)/$(file),$(file)))

install-files:
	@test -e "$(DESTDIR)/etc/bpv/bpvd.conf" || \
		install -D -m 644 userspace/bpvd/bpvd.conf "$(DESTDIR)/etc/bpv/bpvd.conf"

# Only the copying is done as root, so that build/ stays the user's.
AS_ROOT = $(if $(DESTDIR)$(filter 0,$(shell id -u)),,sudo)
MAKE_AS_ROOT = $(AS_ROOT) $(MAKE) $(MAKEOVERRIDES) PREFIX="$(PREFIX)" BUILD="$(BUILD)"

install:
	$(if $(DESTDIR),,scripts/setup.sh build install)
	$(MAKE) -j$(JOBS) all man
	$(MAKE_AS_ROOT) install-files
	$(if $(DESTDIR),,$(AS_ROOT) packaging/activate.sh $(VERSION))

uninstall:
	$(MAKE_AS_ROOT) uninstall-files

uninstall-files:
	$(if $(DESTDIR),,-systemctl disable --now bpvd bpv-hub)
	$(if $(DESTDIR),,-dkms remove bpv/$(VERSION) --all)
	@rm -f $(foreach file,$(INSTALLED),"$(DESTDIR)$(file)")
	@rm -rf "$(DESTDIR)$(DKMSDIR)" "$(DESTDIR)$(LIBEXECDIR)/bpv" "$(DESTDIR)$(PREFIX)/share/bpv" \
		"$(DESTDIR)$(PREFIX)/share/licenses/bpv"

# dpkg builds in the source tree and writes beside it, so it gets a copy.
DEB_TREE := $(BUILD)/deb/bpv-$(VERSION)
deb:
	scripts/setup.sh build deb
	@test "$$(dpkg-parsechangelog -S Version)" = $(VERSION) || \
		{ echo "debian/changelog is not at version $(VERSION)" >&2; exit 2; }
	rm -rf $(BUILD)/deb
	mkdir -p $(DEB_TREE)
	cp -r Kbuild LICENSES Makefile *.md debian docs include kernel mk packaging userspace $(DEB_TREE)
	cd $(DEB_TREE) && env -u BUILD -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign -J$(JOBS)
	@ls $(BUILD)/deb/*.deb

check-aside: check-packages
check-packages: deb test-programs
	$(BATS) tests/package
