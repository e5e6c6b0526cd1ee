# SPDX-License-Identifier: GPL-2.0 OR MIT
# libbpv and the programs. Sources are found by folder.
#
# make [WITHOUT="systemd mqtt webhook"] [build/bpv] [build/bpvd] [build/bpv-hub]

PKG_CONFIG ?= pkg-config

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
quiet = $(if $(V),,@printf '  %-6s%s\n' $(1) $@;)

FEATURES := systemd mqtt webhook
systemd_PACKAGE := libsystemd
mqtt_PACKAGE := libmosquitto
mqtt_SOURCES := $(addprefix userspace/service/,output/mqtt.c output/publisher.c fleet/uplink.c)
webhook_PACKAGE := libcurl
webhook_SOURCES := $(addprefix userspace/service/output/,webhook.c post.c template.c shipped.c)
ifneq ($(filter-out $(FEATURES),$(WITHOUT)),)
$(error WITHOUT takes any of: $(FEATURES))
endif
feature_flags = $(foreach feature,$(1),-DBPV_WITHOUT_$(shell echo $(feature) | tr a-z A-Z))

# libbpv has four parts, so that a program needs only the libraries of those that it uses.
PARTS := service input signature base
input_PACKAGES := libarchive zlib sndfile libiio libnl-genl-3.0
input_LIBS := -lcsv
input_SOURCES := $(call sources_in,userspace/lib/input)

signature_PACKAGES := libcrypto
signature_SOURCES := userspace/service/fleet/signature.c
base_PACKAGES := glib-2.0 jansson libzstd
base_LIBS := -lm
base_SOURCES := kernel/capture/edge.c kernel/capture/reduce.c \
	$(filter-out $(input_SOURCES) %/core/job.c,$(call sources_in,userspace/lib)) \
	$(filter-out %/systemd.c,$(call sources_in,$(addprefix userspace/service/,config event \
		control/client.c control/socket.c fleet/message.c fleet/order.c \
		store/pack.c store/palette.c web/advice.c web/event.c)))
service_PACKAGES := sqlite3 libevent \
	$(foreach feature,$(filter-out $(WITHOUT),$(FEATURES)),$($(feature)_PACKAGE))
service_SOURCES := $(filter-out $(foreach name,base input signature $(WITHOUT),$($(name)_SOURCES)),\
	$(call sources_in,userspace/lib userspace/service))

# $(call of_parts,PARTS,PACKAGES|LIBS|SOURCES)
of_parts = $(foreach part,$(1),$($(part)_$(2)))
PACKAGES := $(call of_parts,$(PARTS),PACKAGES)
MISSING := $(shell exec 2>/dev/null; $(PKG_CONFIG) --exists $(PACKAGES) || \
	for package in $(PACKAGES); do $(PKG_CONFIG) --exists $$package || echo $$package; done)
flags_for = $(shell $(PKG_CONFIG) $(1) $(filter-out $(MISSING),$(2)) 2>/dev/null)
needs = $(addprefix missing/,$(filter $(MISSING),$(call of_parts,$(1),PACKAGES)))

.PHONY: $(MISSING:%=missing/%)
$(MISSING:%=missing/%): missing/%:
	@echo "$(PKG_CONFIG) does not find $*: install its development files$(strip \
		$(foreach feature,$(FEATURES),$(if $(filter $*,$($(feature)_PACKAGE)),\
		$(comma) or build with WITHOUT=$(feature))))" >&2; exit 2
comma := ,

CFLAGS ?= -O3 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter $(if $(WERROR),-Werror)
BPV_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DBPV_VERSION='"$(VERSION)"' \
	-Iuserspace/lib -Iuserspace/service -Iinclude/uapi -iquote kernel -iquote userspace/bpvd \
	$(call feature_flags,$(WITHOUT)) \
	$(patsubst -I%,-isystem %,$(call flags_for,--cflags,$(PACKAGES)))
# No fused multiply-add: a verdict must not depend on the processor.
BPV_CFLAGS := -std=gnu11 -pthread -ffp-contract=off -fno-math-errno $(WARNINGS)

archives = $(patsubst %,$(BUILD)/libbpv-%.a,$(1))
LIBBPV := $(call archives,$(PARTS))
LINKED_PARTS := $(PARTS)
# musl gives a thread 128 KiB of stack, unless the program asks for more.
LINK = $(CC) $(BPV_CFLAGS) $(CFLAGS) -Wl,-z,stack-size=2097152 $(LDFLAGS) -o $@ \
	-Wl,--start-group $^ -Wl,--end-group -Wl,--as-needed \
	$(call flags_for,--libs,$(call of_parts,$(LINKED_PARTS),PACKAGES)) \
	$(call of_parts,$(LINKED_PARTS),LIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call quiet,CC) $(CC) $(BPV_CPPFLAGS) $(CPPFLAGS) $(BPV_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBBPV):
	@rm -f $@
	$(call quiet,AR) $(AR) qcs $@ $^

define part
$(call archives,$(1)): $(call objects,$($(1)_SOURCES))
$(call objects,$($(1)_SOURCES)): | $(call needs,$(1) base)
endef
$(foreach name,$(PARTS),$(eval $(call part,$(name))))

# $(call program,NAME,FOLDER,GOAL[,PARTS]) links the sources in FOLDER with those parts, or all.
define program
ifneq ($$(wildcard $(2)/main.c),)
$(3): $(BUILD)/$(1)
$$(call objects,$$(call sources_in,$(2))): | $(call needs,$(or $(4),$(PARTS)))
$(BUILD)/$(1): LINKED_PARTS := $(or $(4),$(PARTS))
$(BUILD)/$(1): $$(call objects,$$(call sources_in,$(2))) $(call archives,$(or $(4),$(PARTS)))
	$$(call quiet,LD) $$(LINK)
endif
endef

$(eval $(call program,bpv,userspace/bpv,all,input signature base))
$(eval $(call program,bpvd,userspace/bpvd,all))
ifeq ($(filter mqtt,$(WITHOUT)),)
$(eval $(call program,bpv-hub,userspace/hub,all,service base))
else
$(BUILD)/bpv-hub: FORCE
	@echo "bpv-hub cannot be built WITHOUT=mqtt" >&2; exit 2
endif

# A change of WITHOUT compiles the daemons again.
.PHONY: FORCE
$(call objects,$(service_SOURCES) $(call sources_in,userspace/bpvd userspace/hub)): $(BUILD)/without
$(BUILD)/without: FORCE
	@mkdir -p $(@D)
	@echo $(sort $(WITHOUT)) | cmp -s - $@ || echo $(sort $(WITHOUT)) >$@

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
