# SPDX-License-Identifier: GPL-2.0 OR MIT
# The webhook's templates, and the receivers that they are tested against.

TEMPLATES := $(wildcard userspace/service/output/templates/*.json)

$(call objects,userspace/service/output/shipped.c): $(TEMPLATES)
$(foreach file,$(if $(filter webhook,$(WITHOUT)),,$(TEMPLATES)),\
	$(call install_as,644,$(PREFIX)/share/bpv/templates/$(notdir $(file)),$(file)))

$(BUILD)/template-fuzzer: $(call objects,$(addprefix userspace/service/,event/event.c \
	output/post.c output/template.c))

# Debian's build reads its files from /usr, where nothing is installed. This copy looks in ./usr.
check-cli: $(BUILD)/unpacked/alertmanager
$(BUILD)/unpacked/alertmanager: $(BUILD)/unpacked/prometheus-alertmanager.stamp
	LC_ALL=C sed 's|/usr/share/prometheus/|usr//share/prometheus/|g' \
		$(@D)/usr/bin/prometheus-alertmanager | install -m 755 /dev/stdin $@
