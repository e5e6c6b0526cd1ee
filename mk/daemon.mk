# SPDX-License-Identifier: GPL-2.0 OR MIT
# What bpvd's tests need.

test-programs: $(BUILD)/fail-io.so

$(BUILD)/fail-io.so: tests/daemon/fail-io.c
	@mkdir -p $(@D)
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(BPV_CFLAGS) -O2 -shared -fPIC -o $@ $<

test-programs: $(BUILD)/tapes/model

$(BUILD)/tapes/model: tests/daemon/make-tapes.sh $(BUILD)/bpv $(BUILD)/bpv-sim
	@mkdir -p $(@D)
	$(call quiet,GEN) PATH="$(abspath $(BUILD)):$$PATH" $< $(@D)

# The state machine, with a detector that reads each verdict from the boot.
$(BUILD)/unit/test_device: LDFLAGS += -Wl,--wrap=bpv_judge,--wrap=bpv_early_interval_s
$(BUILD)/unit/test_device: \
	$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard userspace/bpvd/device/*.c) userspace/bpvd/gateway/record.c)
