# SPDX-License-Identifier: GPL-2.0 OR MIT
# The example clients, built as a user would: with only libnl and the uapi header.

EXAMPLES := $(patsubst userspace/%.c,$(BUILD)/%,$(wildcard userspace/examples/*.c))

all: $(EXAMPLES)

$(BUILD)/examples/%: userspace/examples/%.c include/uapi/linux/bpv.h
	@mkdir -p $(@D)
	$(call quiet,CC) $(CC) -Iinclude/uapi $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< \
		$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags --libs libnl-genl-3.0))
