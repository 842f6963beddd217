# shellcheck shell=bash
# What the set-up scripts share. They print their result on stdout and all else on stderr.
# Steps are chained with && because bash ignores `set -e` in a function whose status is tested.

say() { printf 'pgjury: %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

# The same place as Go's os.UserCacheDir.
if [[ $OSTYPE == darwin* ]]; then
	cache=$HOME/Library/Caches/pgjury
else
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/pgjury
fi

# Under root, Postgres runs as nobody, who cannot enter root's home.
if ((EUID == 0)); then
	tools=${PGJURY_TOOLS:-/var/cache/pgjury/tools}
else
	tools=${PGJURY_TOOLS:-$cache/tools}
fi
[[ $tools == /* ]] || tools=$PWD/$tools

# lock FILE makes other runs wait until this shell or subshell ends, where flock exists.
lock() {
	exec 9>>"$1" || return
	if have flock; then flock 9; fi
}

# conda_create DIR PACKAGE...
conda_create() {
	local dir=$1 conda
	shift
	for conda in micromamba mamba conda; do
		have "$conda" || continue
		say "installing $* from conda-forge"
		CONDA_PKGS_DIRS=$tools/conda-packages \
			"$conda" create --quiet --yes --prefix "$dir" --override-channels -c conda-forge "$@"
		return
	done
	return 1
}
