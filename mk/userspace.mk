# SPDX-License-Identifier: GPL-2.0 OR MIT
# libbpv and the programs. Sources are found by folder.

PKG_CONFIG ?= pkg-config
PACKAGES := glib-2.0 jansson inih sndfile libiio libnl-genl-3.0 sqlite3 libzstd libevent \
	libcurl libmosquitto libsystemd

CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter $(if $(WERROR),-Werror)
BPV_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DBPV_VERSION='"$(VERSION)"' \
	-Iuserspace/lib -Iuserspace/service -Iinclude/uapi -iquote kernel \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
# No fused multiply-add: a verdict must not depend on the processor.
BPV_CFLAGS := -std=gnu11 -pthread -ffp-contract=off -fno-math-errno $(WARNINGS)
# --as-needed leaves each program with only the libraries that it calls.
BPV_LDLIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -lcsv -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
LINK = $(CC) $(BPV_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(BPV_LDLIBS)
quiet = $(if $(V),,@printf '  %-6s%s\n' $(1) $@;)

LIB_SOURCES := $(call sources_in,userspace/lib userspace/service) kernel/capture/edge.c
LIBBPV := $(BUILD)/libbpv.a

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call quiet,CC) $(CC) $(BPV_CPPFLAGS) $(CPPFLAGS) $(BPV_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBBPV): $(call objects,$(LIB_SOURCES))
	@rm -f $@
	$(call quiet,AR) $(AR) qcs $@ $^

# $(call program,NAME,FOLDER,GOAL) links the sources in FOLDER with libbpv.
define program
ifneq ($$(wildcard $(2)/main.c),)
$(3): $(BUILD)/$(1)
$(BUILD)/$(1): $$(call objects,$$(call sources_in,$(2))) $(LIBBPV)
	$$(call quiet,LD) $$(LINK)
endif
endef

$(eval $(call program,bpv,userspace/bpv,all))
$(eval $(call program,bpvd,userspace/bpvd,all))
$(eval $(call program,bpv-hub,userspace/hub,all))

all: $(LIBBPV)

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
