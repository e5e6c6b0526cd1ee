#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The overlays, applied to the boards' DTBs from Debian's kernel packages.

load common

BONE_ADC=/ocp/interconnect@44c00000/segment@200000/target-module@d000/tscadc@0

setup() {
	DTB=$BATS_TEST_TMPDIR/board.dtb
}

# apply KERNEL BOARD OVERLAY
apply() {
	fdtoverlay -i "$("$ROOT/scripts/fetch.sh" "$1")/dtbs/$2.dtb" -o "$DTB" "$BUILD/dts/$3.dtbo"
}

has() {
	[ "$(fdtget "$DTB" "$1" "$2")" = "$3" ]
}

# Checks that the sensor node $1 points at channel 0 of the ADC node $2.
is_wired_to() {
	has "$1" compatible bpv,power-sensor
	has "$1" io-channels "$(fdtget "$DTB" "$2" phandle) 0"
	has "$2" '#io-channel-cells' 1
}

for_each_pi() {
	local board kernel

	for board in bcm2837-rpi-3-b-plus bcm2837-rpi-zero-2-w bcm2711-rpi-4-b; do
		for kernel in ${PI_KERNELS:-6.1-armhf}; do
			[[ $kernel != *-arm64 ]] || board=broadcom/${board##*/}
			"$1" "$kernel" "$board"
		done
	done
}

check_ina226() {
	apply "$1" "$2" rpi-ina226
	has /soc/i2c@7e804000 status okay
	is_wired_to /power-sensor-router /soc/i2c@7e804000/power-monitor@40
}

check_mcp3008() {
	local bus=/soc/spi@7e204000

	apply "$1" "$2" rpi-mcp3008
	has $bus compatible brcm,bcm2835-spi
	has $bus status okay
	has $bus pinctrl-0 "$(fdtget "$DTB" /soc/gpio@7e200000/bpv-spi0-pins phandle)"
	has $bus/adc@0 vref-supply "$(fdtget "$DTB" /regulator-bpv-vref phandle)"
	is_wired_to /power-sensor-camera $bus/adc@0
}

@test "the INA226 overlay applies to a Raspberry Pi" {
	for_each_pi check_ina226
}

@test "the MCP3008 overlay applies to a Raspberry Pi" {
	for_each_pi check_mcp3008
}

@test "the Pi 5's INA226 overlay applies, and gives the bus its pins" {
	local board bus pins

	for board in bcm2712-rpi-5-b bcm2712-d-rpi-5-b; do
		apply newest-arm64 broadcom/$board rpi5-ina226
		bus=$(fdtget "$DTB" /__symbols__ rp1_i2c1)
		pins=$(fdtget "$DTB" /__symbols__ rp1_gpio)/bpv-i2c1-state
		has "$bus" status okay
		has "$bus" pinctrl-0 "$(fdtget "$DTB" "$pins" phandle)"
		is_wired_to /power-sensor-router "$bus/power-monitor@40"
	done
}

@test "the Pi 5's MCP3008 overlay applies to a tree that has the bus" {
	fdtoverlay -i "$("$ROOT/scripts/fetch.sh" newest-arm64)/dtbs/broadcom/bcm2712-rpi-5-b.dtb" \
		-o "$DTB" "$BUILD"/{tests/devicetree/rpi5-spi,dts/rpi5-mcp3008}.dtbo
	has /spi status okay
	has /spi/spidev@0 status disabled
	is_wired_to /power-sensor-camera /spi/adc@0
}

@test "the BeagleBone overlay applies, and uses the board's own ADC" {
	for board in am335x-boneblack am335x-bonegreen; do
		apply 6.1-armhf $board beaglebone-adc
		has $BONE_ADC status okay
		has $BONE_ADC/adc compatible ti,am3359-adc
		is_wired_to /power-sensor-controller $BONE_ADC/adc
	done
}
