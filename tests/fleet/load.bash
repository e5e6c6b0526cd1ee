# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# The fleet's load scenarios, for GATEWAYS gateways of 16 devices that sample at RATE.

# prepare mosquitto|nats starts that broker and a hub.
prepare() {
	local name

	mapfile -t NAMES < <(seq -f gw-%03g "$GATEWAYS")
	"configure_$1" hub "${NAMES[@]}"
	for name in "${NAMES[@]}"; do
		printf '%s\n' '[journal]' 'severity = critical' '[fleet]' >"$name.conf"
		broker_settings "$name" >>"$name.conf"
	done
	"start_$1"
	start_hub hub
}

# Leaves the times in load.json.
boot_all() {
	bpv-fleet-load --rate "$RATE" "$@" "${NAMES[@]}" >load.json 2>load.log 3>&- || {
		tail load.log hub.log >&2
		return 1
	}
}

# boot_all_killing NAME [COMMAND...] kills that server in mid-run, and then runs COMMAND.
boot_all_killing() {
	local victim load

	victim=$(<"$1.pid")
	boot_all --kill "$victim" &
	load=$!
	PATIENCE=240 eventually gone "$victim"
	rm "$1.pid"
	"${@:2}"
	wait "$load"
}

gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# Each boot with its verdict and its samples' hash, and each model.
contents_of() {
	sqlite3 -readonly -cmd '.timeout 10000' "$1" "
		SELECT gateway, events.device, final_of, code, hex(sha3(packed)) FROM events
			LEFT JOIN (SELECT gateway, id AS final_of, packed FROM boots JOIN samples USING (seq))
			USING (gateway, final_of) WHERE final_of IS NOT NULL;
		SELECT gateway, device, number, hex(sha3(packed)) FROM models"
}

hub_has_every_boot_once() {
	local name

	for name in "${NAMES[@]}"; do
		contents_of "$name.db"
	done | sort >sent
	contents_of hub.db | sort >received
	[ "$(wc -l <sent)" = $((GATEWAYS * 16 * 2)) ]
	cmp sent received
	echo "# $(<load.json)" >&3
}

# The first row of the fleet's page is an anomalous device.
trouble_comes_first() {
	fetch / | grep -A1 'id="devices"' | grep -q 'class="anomalous"'
	fetch /metrics | grep -qx "bpv_devices{state=\"anomalous\"} $((GATEWAYS / 10))"
}

# The node that leads the cluster is the worst one to lose.
leading_node() {
	local log

	log=$(grep -H 'Self is new JetStream cluster metadata leader' node?.log | sort -k2,3 | tail -1)
	echo "${log%%.log*}"
}
