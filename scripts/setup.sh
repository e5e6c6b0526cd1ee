#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: setup.sh GROUP...
# Installs the Debian packages of scripts/packages/GROUP*.txt that are missing.
set -eu

missing=
for group; do
	for list in "$(dirname "$0")/packages/$group"*.txt; do
		[ -e "$list" ] || continue
		while read -r package; do
			case $package in '' | '#'*) continue ;; esac
			[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
				missing="$missing $package"
		done <"$list"
	done
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
# apt does not wait for the lock on its lists, and the halves of "make test-long" run at once.
flock /var/lib/apt $as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive \
	apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=600 $missing
