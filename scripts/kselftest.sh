#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: kselftest.sh [SUITE[/PROGRAM[:TEST]]]...
# Runs each suite of tests/kselftest, or only those named, in a guest of its own on $KERNEL.
# A suite's programs are its test_*.c and test_*.sh. Its file "guest" holds options for guest.sh,
# and its file "kernels" holds a pattern for the kernels that it runs on, if that is not *-amd64.
set -euo pipefail
shopt -s nullglob

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
cd "$ROOT"

list_suites() {
	local folder pattern

	for folder in tests/kselftest/*/; do
		[ "$folder" != tests/kselftest/lib/ ] || continue
		pattern=$(cat "$folder/kernels" 2>/dev/null || echo '*-amd64')
		# shellcheck disable=SC2053 # it is a pattern
		[[ $DEFAULT_KERNEL != $pattern ]] || basename "$folder"
	done
}

run_suite() {
	local suite=${1%%[/:]*} program='test_*' test='' options=() sources

	[[ $1 != *:* ]] || test=${1#*:}
	[[ $1 != */* ]] || { program=${1#*/} && program=${program%:*}; }
	# shellcheck disable=SC2206 # the program may be a pattern
	sources=("tests/kselftest/$suite/"$program.{[c],[s]h})
	[ ${#sources[@]} -gt 0 ] || die "no test program matches $1"
	[ ! -e "tests/kselftest/$suite/guest" ] ||
		mapfile -t options < <(grep -v '^#' "tests/kselftest/$suite/guest" | xargs -r printf '%s\n')
	options=("${options[@]/#\$BUILD/$BUILD}")
	scripts/guest.sh --out "$BUILD/guest/$DEFAULT_KERNEL/$suite" "${options[@]}" -- \
		scripts/guest/run-tests.sh "$test" "${sources[@]}"
}

[ $# -gt 0 ] || { mapfile -t suites < <(list_suites) && set -- "${suites[@]}"; }
failed=()
for selection; do
	echo "== kselftest $selection on $DEFAULT_KERNEL"
	started=$SECONDS
	rm -rf "$BUILD/guest/$DEFAULT_KERNEL/${selection%%[/:]*}"
	run_suite "$selection" || failed+=("$selection")
	echo "== $selection took $((SECONDS - started)) s"
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}; the logs are in $BUILD/guest/$DEFAULT_KERNEL"
