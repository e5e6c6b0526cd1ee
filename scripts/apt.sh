# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Sourced after common.sh. Runs apt on private package lists, which needs no privilege.
# They are those of the host's sources, or of the release $SUITE and its backports.

apt_state() {
	echo "$CACHE/apt-${SUITE:+$SUITE-}$1"
}

# private_apt ARCH PROGRAM ARGUMENT...
private_apt() {
	local arch=$1 program=$2 state sources=()

	state=$(apt_state "$arch")
	shift 2
	[ -z "${SUITE:-}" ] ||
		sources=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-)
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	flock "$state" "$program" -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" "${sources[@]}" \
		-o Dir::State::status=/dev/null -o APT::Sandbox::User="$(id -un)" \
		-o Acquire::Languages=none -o Acquire::Retries=3 -o Debug::NoLocking=1 "$@"
}

# host_mirror Debian|Debian-Security prints where the host gets that archive from.
host_mirror() {
	local SUITE='' host uri

	host=$(dpkg --print-architecture)
	update_lists "$host" >&2
	# shellcheck disable=SC2016 # a field of apt's
	uri=$(private_apt "$host" apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p)
	uri=${uri%/}
	[[ $uri != mirror+file:* ]] || uri=$(grep -m1 -oE '^[a-z]+:\S+' "${uri#*:}")
	[ -n "$uri" ] || die "apt's sources have no mirror of the archive $1"
	echo "$uri"
}

update_lists() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg state mirror

	state=$(apt_state "$1")
	[ -z "$(find "$state/updated" -mmin -60 2>/dev/null)" ] || return 0
	if [ -n "${SUITE:-}" ]; then
		mirror=$(host_mirror Debian)
		mkdir -p "$state"
		printf 'deb [signed-by=%s] %s %s main\n' $keyring "$mirror" "$SUITE" \
			$keyring "$mirror" "$SUITE-backports" >"$state/sources.list"
	fi
	# One broken source among the host's need not matter; a missing package fails later.
	if private_apt "$1" apt-get update -qq; then touch "$state/updated"; fi
}

# dependency ARCH PACKAGE PREFIX prints the dependency of PACKAGE whose name starts with PREFIX.
dependency() {
	private_apt "$1" apt-cache depends "$2" | grep -oP "Depends: \K$3\S*" ||
		die "apt has no $2 for $1: are Debian 12 and its security updates in its sources?"
}

# unpack ARCH PACKAGE [TAR-OPTION]...
unpack() {
	private_apt "$1" apt-get download -qq "$2"
	dpkg-deb --fsys-tarfile "$2"_*.deb | tar -x --wildcards "${@:3}"
	rm "$2"_*.deb
}

# unpack_with_dependencies ARCH PACKAGE...
unpack_with_dependencies() {
	local deb link

	private_apt "$1" apt-get install -qq -y --download-only --no-install-recommends \
		-o Dir::Cache::Archives="$PWD" "${@:2}"
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --exclude=./usr/share/{doc,locale,man}
	done
	rm -r ./*.deb partial
	find . -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
}
