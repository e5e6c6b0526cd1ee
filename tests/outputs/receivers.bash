# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Receivers of webhooks on loopback. Needs fleet/servers.bash, and NTFY to name that program.

ROUTING_KEY=0123456789abcdef0123456789abcdef

ask() {
	curl -sS --fail-with-body --noproxy '*' "$@"
}

# Sets HOOK.
start_mock() {
	local port

	port=$(pick_port)
	export HOOK=http://127.0.0.1:$port
	start receiver bpv-webhook-mock "$port"
	eventually listening "$port"
}

# Sets SERVICES.
start_services() {
	local port

	port=$(pick_port)
	SERVICES=http://127.0.0.1:$port
	start services /usr/bin/python3 "$ROOT/tests/outputs/services.py" "$port"
	eventually listening "$port"
}

start_alertmanager() {
	local port=${ALERTMANAGER_PORT:=$(pick_port)}

	ALERTMANAGER=http://127.0.0.1:$port/api/v2/alerts
	echo '{route: {receiver: none}, receivers: [{name: none}]}' >alertmanager.yml
	ln -sfn "$BUILD/unpacked/usr" usr
	start alertmanager "$BUILD/unpacked/alertmanager" --config.file=alertmanager.yml \
		--storage.path=alertmanager --web.listen-address="127.0.0.1:$port" \
		--cluster.listen-address=
	eventually ask "$ALERTMANAGER" >/dev/null 2>&1
}

# firing CODE prints an array of Alertmanager's alerts.
firing() {
	ask -G --data-urlencode "filter=alertname=$1" "$ALERTMANAGER"
}

# is_firing CODE COUNT
is_firing() {
	[ "$(firing "$1" | jq length)" = "$2" ]
}

# start_ntfy [OPTION...] sets NTFY_URL.
start_ntfy() {
	local port

	port=$(pick_port)
	NTFY_URL=http://127.0.0.1:$port/alarms
	: >ntfy.yml
	export NTFY_CONFIG_FILE=ntfy.yml
	start ntfy "$NTFY" serve --listen-http "127.0.0.1:$port" \
		--visitor-request-limit-exempt-hosts 127.0.0.1 "$@"
	eventually listening "$port"
}

# notifications CODE prints ntfy's messages whose titles end so.
notifications() {
	ask "$NTFY_URL/json?poll=1" | jq -c --arg code "$1" 'select(.title // "" | endswith($code))'
}

start_all_receivers() {
	start_alertmanager
	start_ntfy --log-level warn
	start_services
}

# Prints a section for each shipped template.
all_receivers() {
	local name

	printf '[webhook %s]\ntemplate = %s\nurl = %s\n' alertmanager alertmanager "$ALERTMANAGER" \
		ntfy ntfy "$NTFY_URL"
	for name in slack teams ocsf pagerduty; do
		printf '%s\n' "[webhook $name]" "template = $name" "url = $SERVICES/$name"
	done
	echo "token = $ROUTING_KEY"
}
