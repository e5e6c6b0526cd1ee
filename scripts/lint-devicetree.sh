#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: lint-devicetree.sh DTBO...
# Checks the binding against dt-schema, and its example and the overlays against the binding.
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

bindings=$ROOT/dts/bindings
binding=$bindings/iio/bpv,power-sensor.yaml
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# dt-schema's tools print their findings but exit with 0.
quietly() {
	local findings

	findings=$("$@" 2>&1) || die "$1 failed: $findings"
	[ -z "$findings" ] || die "$findings"
}

validate() {
	dt-validate -s "$bindings" -l bpv,power-sensor "$@"
}

quietly dt-doc-validate -u "$bindings" "$binding"
dt-extract-example "$binding" | dtc -q -I dts -O dtb -o "$work/example.dtb"
for overlay; do
	cp "$overlay" "$work/${overlay##*/}.dtb"
done
quietly validate "$work"/*.dtb

fdtput -t u "$work/example.dtb" /example-0/power-sensor threshold 1
[[ $(validate "$work/example.dtb" 2>&1) = *threshold* ]] || die "the binding was not applied"
