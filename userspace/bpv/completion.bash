# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Bash completion for bpv. Commands, options and choices all come from --help.

_bpv() {
	local program=$1 word=$2 option=$3 command=${COMP_WORDS[1]} help choices
	COMPREPLY=()

	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		help=$("$program" --help 2>/dev/null)
		choices="$(sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p' <<<"$help") --help --version"
	else
		help=$("$program" "$command" --help 2>/dev/null)
		if [[ $word == -* ]]; then
			choices=$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p' <<<"$help")
		elif [[ $option == --* ]]; then
			choices=$(grep -F -- " $option=" <<<"$help" |
				sed -n 's/^[^=]*=\([a-z-]*|[a-z|-]*\).*/\1/p' | tr '|' ' ')
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# Where nothing is offered, Bash completes file names.
complete -o default -F _bpv bpv
