# SPDX-License-Identifier: GPL-2.0 OR MIT
# Linters for userspace code and scripts. The kernel's are with its build rules.

.PHONY: format lint-format lint-warnings lint-includes lint-shell lint-python

find_files = $(sort $(shell find $(1) -type f \( $(2) \) 2>/dev/null))
# Test modules are kernel code, which checkpatch and sparse cover.
HOST_CODE := $(filter-out tests/modules/%,$(call find_files,userspace tests,-name '*.[ch]'))
SHELL_CODE := .ci/run $(call find_files,scripts tests userspace,-name '*.sh' -o -name '*.ba[st][hs]')
PYTHON_CODE := $(call find_files,scripts tests,-name '*.py')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(HOST_CODE)))
# At its default of 225,000 states a function, the analyzer alone takes longer than the tests.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=15000

check-lint: lint-format lint-warnings lint-includes lint-shell lint-python $(TIDY_STAMPS)

format:
	clang-format -i $(HOST_CODE)

lint-format:
	@clang-format --dry-run -Werror $(HOST_CODE)

lint-warnings:
	$(MAKE) BUILD=$(BUILD)/werror WERROR=1 CFLAGS=-O1 all test-programs

lint-includes:
	@scripts/lint-includes.py

lint-shell:
	@shellcheck -x $(SHELL_CODE)

lint-python:
	$(if $(PYTHON_CODE),/usr/bin/python3 -m flake8 --max-line-length 100 $(PYTHON_CODE))

$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	$(call quiet,TIDY) clang-tidy --quiet $< -- $(BPV_CPPFLAGS) -Itests $(TIDY_FLAGS) -std=gnu11 \
		$(ANALYZER_BUDGET) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@
