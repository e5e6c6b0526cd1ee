#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# One lab unit protects 200 simulated switches through a firmware update. The gateways, mosquitto
# and the hub are real, and run on loopback.

set -euo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD:$PATH
TOKEN=$(openssl rand -hex 16)
PASSWORD=$(openssl rand -hex 16)
GATEWAYS=10 DEVICES=20 ODD=137
UNITS=$((GATEWAYS * DEVICES))
NEW=boot:replaced,variant=1 OTHER=boot:replaced,variant=2
export BPV_SOCKET=hub.socket

# shellcheck source=tests/fleet/servers.bash
source "$ROOT/tests/fleet/servers.bash"
# shellcheck source=tests/fleet/units.bash
source "$ROOT/tests/fleet/units.bash"

step() {
	printf '\n== %s\n' "$*"
}

# Runs bpv, and leaves out the middle of a long list.
show() {
	echo "\$ bpv $*"
	bpv "$@" | awk '{ line[NR] = $0 } END {
		for (i = 1; i <= NR; i++)
			if (NR < 12 || i < 4 || i > NR - 3) print line[i]; else if (i == 4) print "..." }'
}

# learn_in_lab FIRMWARE STEP
learn_in_lab() {
	mkdir -p "lab/$1"
	bpv-sim -n 10 -o "lab/$1/boot.wav" "$2"
	echo "\$ bpv train --type --type-name sw24 --firmware $1 -o sw24-$1.model lab/$1"
	bpv train --type --type-name sw24 --firmware "$1" -o "sw24-$1.model" "lab/$1" | sed -n 1,2p
}

rm -rf "$BUILD/demo-fleet"
mkdir -p "$BUILD/demo-fleet"
cd "$BUILD/demo-fleet"
chmod 700 .
trap stop_all EXIT

step "Starting mosquitto, a hub, and $GATEWAYS gateways with $UNITS simulated switches"
start_fleet mosquitto "$GATEWAYS" "$DEVICES"

step "The spare unit in the lab boots ten times, and its model goes to every switch"
learn_in_lab 7.1 boot
show import --type sw24 --model sw24-7.1.model --key alice.key

step "Firmware 7.2 comes out. The lab learns it, and one signed order plans the update"
learn_in_lab 7.2 "$NEW"
show update --type sw24 --model sw24-7.2.model --deadline 30d --key alice.key

step "Each switch reboots once. One of them was given other firmware"
for ((unit = 1; unit <= UNITS; unit++)); do
	firmware=$NEW
	((unit != ODD)) || firmware=$OTHER
	bpv-sim --unit "$unit" --seed $((100 + unit)) -o boot.wav "$firmware"
	mv boot.wav "units/$unit"
done
eventually hub_counts "$UNITS" events 'final_of NOT NULL'
show rollout sw24

step "Some match 7.2 until their ports come up, which the lab's unit could not show. Adopt those"
show accept --type sw24 --key alice.key --yes
show rollout sw24

step "The unit that came up with other firmware"
bpv status --json "sw$ODD" | jq -e '.state == "anomalous" and .firmware == "7.1"' >/dev/null
show history "sw$ODD"

if [ -t 0 ]; then
	step "The fleet's page is at http://demo:$TOKEN@${WEB#http://}/"
	read -rp "Press Enter to stop. "
fi
