# SPDX-License-Identifier: GPL-2.0 OR MIT
# Tests of the alerts, the status page and the fleet, and the fleet's demo.

.PHONY: demo-fleet

$(eval $(call program,bpv-webhook-mock,tests/outputs/receiver,test-programs))

test-programs: $(BUILD)/bpv-fleet-load
$(BUILD)/bpv-fleet-load: \
	$(call objects,$(filter-out tests/sim/main.c,$(call sources_in,tests/fleet/load tests/sim))) \
	$(LIBBPV)
	$(call quiet,LD) $(LINK)

$(BUILD)/hub-fuzzer: $(call objects,$(call sources_in,userspace/lib/report \
	$(addprefix userspace/service/,config event web/advice.c web/event.c web/gateways.c web/notices.c \
	store fleet/intake.c fleet/message.c web/details.c web/metrics.c web/overview.c web/parts.c)))

$(BUILD)/order-fuzzer: $(call objects,$(addprefix userspace/service/,event/event.c store/pack.c \
	store/palette.c fleet/inbox.c fleet/message.c fleet/order.c))

# Servers are unpacked, because installing one would start it.
$(BUILD)/unpacked/%.stamp:
	scripts/unpack.sh $(@D) $*
	@touch $@

check-cli: $(patsubst %,$(BUILD)/unpacked/%.stamp,mosquitto nats-server prometheus)
check-cli-long: $(patsubst %,$(BUILD)/unpacked/%.stamp,mosquitto nats-server nginx)

demo-fleet:
	scripts/setup.sh build test-fleet
	$(MAKE) -j$(JOBS) all $(BUILD)/bpv-sim $(BUILD)/unpacked/mosquitto.stamp
	BUILD="$(abspath $(BUILD))" scripts/demo-fleet.sh
