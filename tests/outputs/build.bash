# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs make as on a system that lacks some libraries.

bats_require_minimum_version 1.5.0

setup() {
	OUT=$BATS_TEST_TMPDIR/build
	cd "$BATS_TEST_TMPDIR" || return
}

# make_lacking 'PACKAGE...' ARGUMENT...
make_lacking() {
	cat >pkg-config <<-END
		#!/bin/sh
		for word; do case " $1 " in *" \$word "*) exit 1 ;; esac; done
		exec pkg-config "\$@"
	END
	chmod +x pkg-config
	env -u MAKEFLAGS make -C "$BATS_TEST_DIRNAME/../.." BUILD="$OUT" \
		PKG_CONFIG="$PWD/pkg-config" "${@:2}"
}
