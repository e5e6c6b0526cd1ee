# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Loaded by every bats file: puts the programs under test first on the PATH.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD:$PATH:/usr/sbin
