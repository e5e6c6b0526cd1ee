#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load common

commands() {
	bpv --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p'
}

# The text of manual pages, without scdoc's emphasis.
plain() {
	sed 's/[*_\]//g' "$@"
}

# Prints what Bash would offer for the last of the words.
offered() {
	# shellcheck source=userspace/bpv/completion.bash
	source "$ROOT/userspace/bpv/completion.bash"
	COMP_WORDS=(bpv "$@")
	COMP_CWORD=$#
	_bpv bpv "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

@test "every command's help has an example" {
	[[ $(commands) == *train* ]]
	for command in $(commands); do
		run -0 bpv "$command" --help
		[[ $output == *Example:*"bpv $command"* ]]
	done
}

@test "the manual names every command and option" {
	scdoc <"$ROOT/docs/man/bpv.1.scd" >/dev/null
	pages=$(plain "$ROOT"/docs/man/bpv*.1.scd)
	missing=
	for command in $(commands); do
		grep -qw -- "$command" <<<"$pages" || missing+=" $command"
		for option in $(offered "$command" --); do
			grep -Eq -- "$option([^a-z-]|\$)" <<<"$pages" || missing+=" $command:$option"
		done
	done
	echo "missing:$missing"
	[[ -z $missing ]]
}

@test "the manual names no option that bpv lacks" {
	known=" --version $(for command in $(commands); do offered "$command" --; done | xargs) "
	for option in $(plain "$ROOT/docs/man/bpv.1.scd" | grep -Eo -- '--[a-z][a-z-]+' | sort -u); do
		echo "$option"
		[[ $known == *" $option "* ]]
	done
}

@test "completion offers commands, options and choices, and leaves files to Bash" {
	[[ $(offered veri) == verify ]]
	[[ $(offered help tr) == train ]]
	[[ $(offered train --a) == "--accept --anomalous --aim-x-shift --aim-y-shift" ]]
	[[ $(offered verify --mo) == --model ]]
	[[ $(offered train --detector "") == "staged paper aim" ]]
	[[ $(offered train --detector = p) == paper ]]
	[[ $(offered evaluate --protocol =) == "consecutive few" ]]
	[[ -z $(offered verify --channel "") && -z $(offered verify -m "") ]]
}
