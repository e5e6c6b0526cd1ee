# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Runs servers on loopback with their files in the current folder, the brokers with the
# configuration that bpv ships. Needs ROOT and BUILD.

PATH=$BUILD/unpacked/usr/bin:$BUILD/unpacked/usr/sbin:$PATH
SHIPPED=$ROOT/userspace/hub/brokers

# Retries COMMAND... for up to $PATIENCE seconds.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-60}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.05
	done
}

listening() {
	grep -qE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0:]+ 0A " /proc/net/tcp{,6}
}

# Prints a port that is free, and below those that the kernel gives to clients.
pick_port() {
	local port

	while port=$((20000 + SRANDOM % 12000)); listening "$port" || grep -qsx "$port" ports; do
		:
	done
	echo "$port" | tee -a ports
}

# start NAME COMMAND... runs it in the background, with its output in NAME.log.
start() {
	"${@:2}" >>"$1.log" 2>&1 3>&- &
	echo $! >"$1.pid"
}

# stop NAME [SIGNAL] gives the server's exit status.
stop() {
	local pid

	pid=$(<"$1.pid") && rm "$1.pid"
	kill "-${2:-TERM}" "$pid"
	wait "$pid" 2>/dev/null
}

stop_all() {
	local file

	for file in *.pid; do
		[ ! -e "$file" ] || stop "${file%.pid}" KILL || true
	done
}

# Writes authority.crt, and broker.crt for 127.0.0.1 with broker.key.
make_certificates() {
	local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)

	"${new[@]}" -subj /CN=authority -keyout authority.key -out authority.crt 2>/dev/null
	"${new[@]}" -subj /CN=broker -keyout broker.key -out broker.crt -CA authority.crt \
		-CAkey authority.key -addext subjectAltName=IP:127.0.0.1 \
		-addext basicConstraints=CA:FALSE 2>/dev/null
}

passwords_of() {
	local name

	for name; do
		echo "$name:${PASSWORD:-password}-of-$name"
	done
}

# configure_mosquitto USER... sets BROKERS, and PLAIN_PORT and TLS_PORT.
configure_mosquitto() {
	PLAIN_PORT=$(pick_port) TLS_PORT=$(pick_port)
	BROKERS=mqtts://127.0.0.1:$TLS_PORT
	make_certificates
	passwords_of "$@" >bpv.passwords
	mosquitto_passwd -U bpv.passwords
	cp "$SHIPPED/mosquitto.acl" bpv.acl
	sed -E -e "s|/etc/mosquitto/(certs/)?||" -e "s|^listener 1883|listener $PLAIN_PORT|" \
		-e "s|^listener 8883|listener $TLS_PORT 127.0.0.1|" -e "1i user $(id -un)" \
		"$SHIPPED/mosquitto.conf" >mosquitto.conf
}

start_mosquitto() {
	start mosquitto mosquitto -c mosquitto.conf
	eventually listening "$TLS_PORT"
}

# configure_nats USER... sets BROKERS, and TLS_PORTS for node0 to node2.
configure_nats() {
	local node routes=("$(pick_port)" "$(pick_port)" "$(pick_port)")

	TLS_PORTS=("$(pick_port)" "$(pick_port)" "$(pick_port)")
	BROKERS=${TLS_PORTS[*]/#/mqtts://127.0.0.1:}
	make_certificates
	mkdir nats
	passwords_of "$@" | "$SHIPPED/nats-users.sh" >nats/users.conf
	for node in 0 1 2; do
		sed -E -e "s|^server_name: .*|server_name: node$node|" -e "s|/etc/nats/||" \
			-e "s|/var/lib/nats|node$node|" -e "s|:4222|:$(pick_port)|" \
			-e "s|0.0.0.0:8883|127.0.0.1:${TLS_PORTS[node]}|" \
			-e "s|0.0.0.0:6222|127.0.0.1:${routes[node]}|" \
			-e "s|node1.example.org:6222|127.0.0.1:${routes[0]}|" \
			-e "s|node2.example.org:6222|127.0.0.1:${routes[1]}|" \
			-e "s|node3.example.org:6222|127.0.0.1:${routes[2]}|" \
			"$SHIPPED/nats.conf" >"node$node.conf"
	done
}

start_nats() {
	local node

	for node in 0 1 2; do
		start "node$node" nats-server -c "node$node.conf"
	done
	eventually grep -qs 'JetStream cluster new metadata leader' node{0,1,2}.log
}

# broker_settings USER prints the lines with which a section of a configuration file logs in.
broker_settings() {
	printf '%s\n' "broker = $BROKERS" "ca_file = $PWD/authority.crt" "username = $1" \
		"password = ${PASSWORD:-password}-of-$1"
}

# start_hub NAME [USER [SETTING...]] sets WEB to its page. Its socket is NAME.socket.
start_hub() {
	local before

	[ -e "$1.conf" ] || {
		printf '%s\n' '[hub]' "store = $1.db" "socket = $1.socket" "${@:3}"
		broker_settings "${2:-hub}"
		web_settings
	} >"$1.conf"
	WEB=$(web_of "$1")
	before=$(subscriptions "$1")
	start "$1" bpv-hub -c "$1.conf"
	eventually subscribed "$1" "$((before + 2))"
}

subscriptions() {
	touch "$1.log"
	grep -c '^subscribed' "$1.log" || true
}

subscribed() {
	(($(subscriptions "$1") >= $2))
}

TOKEN=${TOKEN:-a-token-for-the-tests}

web_settings() {
	printf '%s\n' '[web]' "listen = 127.0.0.1:$(pick_port)" "token = $TOKEN"
}

web_of() {
	sed -n 's|^listen = |http://|p' "$1.conf"
}

# fetch PATH [CURL-OPTION...]
fetch() {
	curl -sS --fail-with-body --noproxy '*' -H "Authorization: Bearer $TOKEN" "${@:2}" "$WEB$1"
}

# sql NAME [STATEMENT] reads the store of that gateway or hub.
sql() {
	sqlite3 -readonly -cmd '.timeout 10000' "$1.db" "${@:2}"
}

# make_key NAME writes an operator's NAME.key and NAME.pub.
make_key() {
	openssl genpkey -algorithm ed25519 -out "$1.key"
	openssl pkey -in "$1.key" -pubout -out "$1.pub"
}
