#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Three gateways that replay simulated boots, mosquitto and a hub, all on loopback.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD:$PATH
TOKEN=$(openssl rand -hex 16)
PASSWORD=$(openssl rand -hex 16)
GATEWAYS=(harbour mill quarry)

# shellcheck source=tests/fleet/servers.bash
source "$ROOT/tests/fleet/servers.bash"
# shellcheck source=tests/outputs/gateway.bash
source "$ROOT/tests/outputs/gateway.bash"

step() {
	printf '\n== %s\n' "$*"
}

show() {
	echo "\$ bpv $*"
	on hub "$@" || (($? != 2))
}

hub_says() {
	[ "$(on hub status --json --gateway "$1" | jq -r .state)" = "$2" ]
}

rm -rf "$BUILD/demo-fleet"
mkdir -p "$BUILD/demo-fleet"
cd "$BUILD/demo-fleet"
chmod 700 .
trap stop_all EXIT
make_recordings "$PWD"

step "Starting mosquitto with TLS, a hub and three gateways"
configure_mosquitto hub "${GATEWAYS[@]}"
start_mosquitto
start_hub hub hub 'silent_after = 10'
for gateway in "${GATEWAYS[@]}"; do
	configure_gateway "$gateway" pump < <(echo '[fleet]' && broker_settings "$gateway")
	start_gateway "$gateway"
done

step "Each gateway learns ten simulated boots of its device, and verifies the next"
for gateway in "${GATEWAYS[@]}"; do
	learn "$gateway"
done
for gateway in "${GATEWAYS[@]}"; do
	eventually hub_says "$gateway" verified
done
show status

step "The broker goes down, and the mill's pump boots other firmware"
stop mosquitto
play mill replaced.wav
eventually has_final_verdict mill anomalous
echo "mill\$ bpv alert status"
on mill alert status || true

step "The broker comes back, and the quarry's gateway dies"
start_mosquitto
stop quarry KILL || true
eventually has_final_verdict hub anomalous
eventually hub_says quarry silent
eventually hub_says harbour verified
show status
show history --gateway mill --limit 3 pump

if [ -t 0 ]; then
	step "The fleet's page is at http://demo:$TOKEN@${WEB#http://}/"
	read -rp "Press Enter to stop. "
fi
