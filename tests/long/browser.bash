# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash

# browse URL [SCREENSHOT]: prints the page as Chromium built it. Fails if the browser's console
# has anything to say, as it does of a malformed picture or a blocked resource.
browse() {
	local profile options=(--headless --disable-gpu --enable-logging=stderr --dump-dom)

	profile=$(mktemp -d "$BATS_TEST_TMPDIR/chromium.XXXXXX")
	options+=(--user-data-dir="$profile" "--window-size=1040,1100")
	options+=(--disable-background-networking --disable-component-update --no-proxy-server)
	options+=("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	# Chromium's sandbox does not start for root.
	((EUID)) || options+=(--no-sandbox)
	[[ -z ${2-} ]] || options+=(--screenshot="$2")
	timeout 120 chromium "${options[@]}" "$1" 2>"$profile/log" || return
	! grep CONSOLE "$profile/log" >&2
}

# on_phone NAME [--refresh] URL...: see phone.py. The screenshots stay in $BUILD/screenshots/NAME.
on_phone() {
	local folder=$BUILD/screenshots/$1 options=()

	shift
	[[ $1 != --refresh ]] || { options=("$1") && shift; }
	mkdir -p "$folder"
	no_proxy='*' timeout 300 /usr/bin/python3 -B "$ROOT/tests/long/phone.py" "${options[@]}" \
		"$folder" "$@" 3>&-
}
