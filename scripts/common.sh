# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that fetch kernels, build for them and boot them.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$(realpath -m "${BUILD:-$ROOT/build}")
CACHE=$(realpath -m "${BPV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bpv}")
DEFAULT_KERNEL=${KERNEL:-6.1-amd64}
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}
