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
	echo "# $(<load.json)" >&3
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

# The hub has each gateway's verdicts, samples and models byte for byte, and no others.
hub_has_every_boot_once() {
	local name boots=$((16 * ${ROUNDS:-1}))

	for name in "${NAMES[@]}"; do
		echo "ATTACH '$name.db' AS gw;
			SELECT (SELECT count(*) FROM gw.events JOIN main.events
					USING (id, gateway, device, code, final_of)),
				(SELECT count(*) FROM gw.boots a JOIN gw.samples x ON x.seq = a.seq
					JOIN main.boots b USING (id, gateway, device)
					JOIN main.samples y ON y.seq = b.seq AND y.packed = x.packed),
				(SELECT count(*) FROM gw.models a JOIN main.models b
					USING (gateway, device, number) WHERE a.packed = b.packed);
			DETACH gw;"
	done | sql hub >matches
	[ "$(grep -cx "$boots|$boots|16" matches)" = "$GATEWAYS" ]
	[ "$(sql hub 'SELECT count(final_of) FROM events')" = $((GATEWAYS * boots)) ]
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
