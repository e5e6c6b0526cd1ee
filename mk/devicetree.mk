# SPDX-License-Identifier: GPL-2.0 OR MIT
# The overlays, and dt-schema's checks of them and of the binding.

.PHONY: overlays lint-devicetree

OVERLAYS := $(patsubst %.dtso,$(BUILD)/%.dtbo,$(wildcard dts/*.dtso))
TEST_OVERLAYS := $(patsubst %.dtso,$(BUILD)/%.dtbo,$(wildcard tests/devicetree/*.dtso))

# An overlay may put a node at the address of one that it disables.
$(BUILD)/%.dtbo: %.dtso
	@mkdir -p $(@D)
	$(call quiet,DTC) dtc $(DTC_FLAGS) -Wno-unique_unit_address -I dts -O dtb -o $@ $<

$(BUILD)/tests/devicetree/rpi5-spi.dtbo: DTC_FLAGS := --symbols

overlays: $(OVERLAYS)
test-programs: $(OVERLAYS) $(TEST_OVERLAYS)

check-lint: lint-devicetree
lint-devicetree: $(OVERLAYS)
	@scripts/lint-devicetree.sh $^
