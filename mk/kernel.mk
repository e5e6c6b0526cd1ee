# SPDX-License-Identifier: GPL-2.0 OR MIT
# The modules, their linters, and the kselftests, which run in QEMU guests.
#
# make modules [KERNEL=6.12-amd64]
# make check-kernels
# make kselftest [KERNEL=6.12-amd64] [T='SUITE[/PROGRAM[:TEST]]...']

KERNEL ?= 6.1-amd64
RIG := BUILD="$(abspath $(BUILD))" JOBS=$(JOBS)
STRICT := W=1 KCFLAGS=-Werror

.PHONY: modules kselftest kselftest-programs lint-kernel lint-checkpatch lint-sparse

modules:
	@$(RIG) scripts/build-modules.sh $(KERNEL) $(BUILD)/kernel/$(KERNEL)

# The oldest and the newest that bpv supports, and the long-term one between them.
KERNELS := 6.1-amd64 6.12-amd64 newest-amd64
.PHONY: check-kernels $(KERNELS:%=check-kernel-%)

check-kernels:
	scripts/setup.sh build guest
	$(MAKE) $(KERNELS:%=check-kernel-%)

# The compiler is not the only one that warns, so any output fails.
$(KERNELS:%=check-kernel-%): check-kernel-%:
	@release=$$(cat "$$(scripts/fetch.sh $*)/release") && \
	output=$$($(RIG) scripts/build-modules.sh $* $(BUILD)/kernel/lint-$* $(STRICT) 2>&1) && \
	test -z "$$output" || { echo "$$output"; exit 1; }; \
	echo "The modules build without warnings on $$release."

# The kselftest headers and checkpatch.
LINUX := $(BUILD)/linux
$(LINUX)/include/kselftest.h:
	@mkdir -p $(LINUX)
	@source=$$(scripts/fetch.sh source) && cp -r "$$source/include" "$$source/scripts" $(LINUX)

KSELFTEST_SOURCES := $(wildcard tests/kselftest/*/*.c)
KSELFTEST_MAINS := $(wildcard tests/kselftest/*/test_*.c)
KSELFTESTS := $(KSELFTEST_MAINS:tests/%.c=$(BUILD)/%)
KSELFTEST_FLAGS := -isystem $(LINUX)/include -Itests/modules
KSELFTEST_LIB := $(BUILD)/kselftest/lib.a
kselftest_helpers = $(call objects,$(filter-out $(KSELFTEST_MAINS),$(wildcard tests/$(1)/*.c)))

$(call objects,$(KSELFTEST_SOURCES)) $(KSELFTEST_SOURCES:%.c=$(BUILD)/tidy/%.ok): \
	| $(LINUX)/include/kselftest.h
$(BUILD)/obj/tests/kselftest/%.o: BPV_CPPFLAGS += $(KSELFTEST_FLAGS)
$(BUILD)/tidy/tests/kselftest/%.ok: TIDY_FLAGS += $(KSELFTEST_FLAGS)
# The harness declares no prototypes for fixtures.
$(call objects,$(KSELFTEST_MAINS)): BPV_CFLAGS += -Wno-missing-prototypes

$(KSELFTEST_LIB): $(call kselftest_helpers,kselftest/lib) \
		  $(call objects,$(filter-out %/main.c,$(wildcard tests/sim/*.c)))
	@mkdir -p $(@D)
	@rm -f $@
	$(call quiet,AR) $(AR) qcs $@ $^

define kselftest_program
$(BUILD)/$(1): $(BUILD)/obj/tests/$(1).o $(call kselftest_helpers,$(patsubst %/,%,$(dir $(1)))) \
	       $(KSELFTEST_LIB) $(LIBBPV)
	@mkdir -p $$(@D)
	$$(call quiet,LD) $$(LINK)
endef
$(foreach name,$(KSELFTEST_MAINS:tests/%.c=%),$(eval $(call kselftest_program,$(name))))

kselftest-programs: $(KSELFTESTS)
test-programs: kselftest-programs

check: kselftest
kselftest: modules $(if $(filter %-arm64,$(KERNEL)),arm64-programs,all test-programs)
	@$(RIG) KERNEL=$(KERNEL) scripts/kselftest.sh $(T)

KERNEL_CODE := $(sort $(shell find kernel include tests/modules -name '*.[ch]' 2>/dev/null))

check-lint: lint-kernel
lint-kernel: lint-checkpatch lint-sparse lint-kernel-includes

# acces/ stands alone, capture/ is below adc/, and adc/ is below netlink/.
.PHONY: lint-kernel-includes
lint-kernel-includes:
	@! grep -rn '#include ".*/' kernel/acces kernel/capture
	@! grep -rn '#include ".*/' kernel/adc | grep -v '"capture/'

lint-checkpatch: $(KERNEL_CODE:%=$(BUILD)/checkpatch/%.ok)
$(BUILD)/checkpatch/%.ok: % | $(LINUX)/include/kselftest.h
	@mkdir -p $(@D)
	$(call quiet,CHECK) $(LINUX)/scripts/checkpatch.pl --no-tree --terse --show-types \
		--ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON -f $<
	@touch $@

lint-sparse:
	@$(RIG) scripts/build-modules.sh $(KERNEL) $(BUILD)/kernel/lint-$(KERNEL) \
		$(STRICT) C=2 CF=-Wsparse-error
