# shellcheck shell=bash
# Unpacks Debian packages into a directory, with no need of root and no change to the system.
# DIR/root gets the files and DIR/bin gets wrappers that run them.

# apt_init DIR [CONFIG_LINE...] makes an apt state of DIR's own and fetches its package lists.
apt_init() {
	local state=$1/apt
	shift
	mkdir -p "$state/lists/partial" "$state/archives/partial" || return
	printf '%s\n' \
		"Dir::State::Lists \"$state/lists\";" \
		"Dir::Cache \"$state\";" \
		'Debug::NoLocking "true";' \
		'Acquire::Languages "none";' \
		'#clear APT::Update;' \
		"$@" >"$state/apt.conf" || return
	# One unreachable source need not stop us: apt_unpack fails if a package is missing.
	apt-get -c "$state/apt.conf" -qq update || true
}

# apt_init_testing DIR is apt_init for Debian's testing suite, on a system with nothing installed.
apt_init_testing() {
	local dir=$1 mirror
	mirror=$(debian_mirror) && [[ $mirror ]] || return
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror testing main" >"$dir/sources.list" &&
		: >"$dir/status" &&
		apt_init "$dir" \
			"Dir::Etc::SourceList \"$dir/sources.list\";" 'Dir::Etc::SourceParts "-";' \
			'Dir::Etc::Preferences "/dev/null";' 'Dir::Etc::PreferencesParts "/dev/null";' \
			"Dir::State::status \"$dir/status\";" 'APT::Default-Release "";'
}

# debian_mirror prints where this machine gets Debian from. It fails on any other system.
# shellcheck disable=SC1091,SC2016 # apt expands $(REPO_URI)
debian_mirror() (
	[[ -r /etc/os-release ]] && . /etc/os-release && [[ ${ID-} == debian ]] || exit
	{
		apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian'
		# Origins are unknown until the first `apt-get update`.
		apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: ${VERSION_CODENAME-}"
	} | sed -n 1p
)

# apt_unpack DIR PACKAGE... unpacks the packages and those of their dependencies that are missing.
apt_unpack() {
	local dir=$1 deb
	shift
	apt-get -c "$dir/apt/apt.conf" -qq install --download-only --reinstall --no-install-recommends "$@" || return
	for deb in "$dir"/apt/archives/*.deb; do
		dpkg-deb -x "$deb" "$dir/root" || return
	done
	rm -rf "$dir/apt"
}

# wrap DIR NAME COMMAND... writes DIR/bin/NAME, which runs COMMAND with its own arguments added.
wrap() {
	local wrapper=$1/bin/$2
	mkdir -p "$1/bin" &&
		shift 2 &&
		printf '#!%s\nexec %s"$@"\n' "$BASH" "$(printf '%q ' "$@")" >"$wrapper" &&
		chmod +x "$wrapper"
}

# wrap_native DIR PROGRAM... wraps programs that were built for this machine's own release.
wrap_native() {
	local dir=$1 libs program
	shift
	libs=$(printf '%s:' "$dir"/root/{,usr/}lib/*-linux-gnu*)
	for program; do
		wrap "$dir" "${program##*/}" env "LD_LIBRARY_PATH=${libs%:}" "$program" || return
	done
}
