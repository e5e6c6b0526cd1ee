#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: run-tests.sh TEST SOURCE...
# In the guest, runs the programs of these sources: all their tests, or TEST unless it is empty.

test=$1
shift
status=0
for source; do
	echo "# $source"
	echo "kselftest: $source" >/dev/kmsg
	program=${source#tests/}
	case $source in
	*.c) "$BUILD/${program%.c}" ${test:+-t "$test"} ;;
	*) "$source" ${test:+"$test"} ;;
	esac || {
		echo "# FAILED: $source"
		status=1
	}
done
exit $status
