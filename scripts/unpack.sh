#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: unpack.sh FOLDER PACKAGE...
# Unpacks Debian packages into FOLDER. Installing a server would start it, listening on the
# network and again at every boot.
set -eu

folder=$1
shift
mkdir -p "$folder"
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT

download() {
	(cd "$downloads" && apt-get download -qq "$@")
}

as_root=sudo
if [ "$(id -u)" = 0 ]; then
	as_root=
	chown _apt "$downloads"
fi
echo "Unpacking into $folder: $*"
if ! download "$@"; then
	flock /var/lib/apt $as_root apt-get update -qq # as setup.sh does
	download "$@"
fi
for package in "$downloads"/*.deb; do
	dpkg-deb -x "$package" "$folder"
done
