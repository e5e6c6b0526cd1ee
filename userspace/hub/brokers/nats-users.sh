#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: nats-users.sh <PASSWORDS >users.conf
# Turns lines of NAME:PASSWORD into the users of nats.conf. "hub" may read every site and
# "hub@SITE" that one; any other name is a gateway, which may write only its own topics.
set -eu

user() {
	printf '\t{ user: "%s", password: "%s", permissions: {\n' "$name" "$password"
	printf '\t\tpublish: [%s], subscribe: [%s] } }\n' "$1" "$2"
}

hub() {
	user "\"bpv.$1.*.acks\"" "\"bpv.$1.*.events\", \"bpv.$1.*.samples\""
}

line=0
echo 'users: ['
while IFS=: read -r name password || [ -n "$name" ]; do
	line=$((line + 1))
	case $name:$password in
	:) ;;
	:* | *: | *[!A-Za-z0-9_@-]*:* | *[\"\\]* | *[![:graph:]]*)
		echo "nats-users.sh: line $line: expected NAME:PASSWORD, without spaces or quotes" >&2
		exit 2
		;;
	hub:*) hub '*' ;;
	hub@*) hub "${name#hub@}" ;;
	*) user "\"bpv.*.$name.events\", \"bpv.*.$name.samples\"" "\"bpv.*.$name.acks\"" ;;
	esac
done
echo ']'
