# SPDX-License-Identifier: GPL-2.0 OR MIT
# The model of the ADC board, and the command that drives it from a guest.

$(eval $(call program,bpv-board-model,tests/board-model,test-programs))
$(eval $(call program,bpv-boardctl,tests/boardctl,test-programs))

BOARD_KSELFTESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/kselftest/board/test_*.c))
$(BOARD_KSELFTESTS): $(call objects,tests/boardctl/client.c)
