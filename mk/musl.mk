# SPDX-License-Identifier: GPL-2.0 OR MIT
# Compiles the programs' sources against musl's headers. Debian has no libraries to link them with.

.PHONY: lint-musl

MUSL_SOURCES := $(call sources_in,userspace) $(filter kernel/%,$(base_SOURCES))
# The other libraries' headers share two folders with glibc's, so those are searched last.
MUSL_CHECK = $(CC) -fsyntax-only -nostdinc -isystem $(wildcard /usr/include/*-linux-musl*) \
	-isystem $(shell $(CC) -print-file-name=include) $(BPV_CPPFLAGS) -idirafter /usr/include \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch) $(BPV_CFLAGS) -Werror

check-lint: lint-musl
lint-musl: $(MUSL_SOURCES:%.c=$(BUILD)/musl/%.ok)
	@$(MUSL_CHECK) $(call feature_flags,$(FEATURES)) \
		$$(grep -l 'BPV_WITHOUT_\|BPV_IF_' $(MUSL_SOURCES))

$(BUILD)/musl/%.ok: %.c
	@mkdir -p $(@D)
	$(call quiet,MUSL) $(MUSL_CHECK) -MMD -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(shell find $(BUILD)/musl -name '*.d' 2>/dev/null)
