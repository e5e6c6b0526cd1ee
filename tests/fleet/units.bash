# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Real gateways whose devices are simulated units of the type sw24. Needs servers.bash.

# start_fleet mosquitto|nats GATEWAYS DEVICES starts the broker, a hub, and gateways with so many
# devices each, which obey alice.key. Device N is swN, and replays the folder units/N.
start_fleet() {
	local name names unit=0 last

	mapfile -t names < <(seq -f 'rack%g' "$2")
	"configure_$1" hub "${names[@]}"
	"start_$1"
	start_hub hub
	make_key alice
	seq -f units/%g $(($2 * $3)) | xargs mkdir -p
	for name in "${names[@]}"; do
		{
			printf '%s\n' '[gateway]' "name = $name" "store = $name.db" \
				"socket = $name.socket" '[operator alice]' 'key_file = alice.pub' '[fleet]'
			broker_settings "$name"
			for ((last = unit + $3; unit < last; )); do
				unit=$((unit + 1))
				printf '%s\n' "[device sw$unit]" 'type = sw24' "replay = units/$unit"
			done
		} >"$name.conf"
		start "$name" bpvd -c "$name.conf"
	done
	eventually hub_counts "$unit" statuses
}

# hub_counts COUNT TABLE [CONDITION]
hub_counts() {
	[ "$(sql hub "SELECT count(*) FROM $2 WHERE ${3:-true}")" = "$1" ]
}
