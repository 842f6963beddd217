#!/usr/bin/env bash
# Prints the directory that holds a tool's programs, and first installs the tool if it is missing.
#
#   tool.sh postgres         any version: $PGJURY_PG_BIN, else what is installed
#   tool.sh postgres MAJOR   that major version
#   tool.sh pgbouncer
#   tool.sh haproxy
#   tool.sh llama            llama-server and llama-quantize
#
# Tools go into $PGJURY_TOOLS: by default the user's cache directory, or /var/cache/pgjury for root.
set -euo pipefail
exec </dev/null # stdin belongs to the caller's psql
umask 022

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$(dirname "$0")/apt.sh"

# provide NAME PROGRAM METHOD... prints the bin directory of an install, made by the first
# method that yields a working PROGRAM. A stamp marks it whole, as installs cannot be moved.
provide() (
	dir=$tools/$1 program=$2
	shift 2
	[[ -e $dir/.complete ]] || { mkdir -p "$tools" && lock "$dir.lock"; } || exit
	for method; do
		[[ -e $dir/.complete ]] && break
		rm -rf "$dir"
		if "$method" "$dir" >&2 && check "$dir/bin/$program"; then
			touch "$dir/.complete"
		fi
	done
	[[ -e $dir/.complete ]] || { rm -rf "$dir" && exit 1; }
	echo "$dir/bin"
)

check() {
	local output
	output=$("$1" --version 2>&1 || "$1" -v 2>&1) || { say "$1 does not run: $output" && return 1; }
}

# on_path PROGRAM prints the directory of PATH that holds it.
on_path() { have "$1" && dirname "$(command -v "$1")"; }

# brew_link DIR FORMULA
brew_link() {
	have brew && say "installing $2 with Homebrew" &&
		brew install --quiet "$2" && mkdir "$1" && ln -s "$(brew --prefix "$2")/bin" "$1/bin"
}

# installed_postgres prints the directory of a usable server, of version $major if that is set.
installed_postgres() {
	local postgres dir
	while read -r postgres; do
		[[ -x $postgres ]] || continue
		dir=$(dirname "$(readlink -f "$postgres")")
		[[ -x $dir/initdb && -x $dir/psql ]] || continue
		[[ -z $major || $("$postgres" --version) == *"(PostgreSQL) $major"[!0-9]* ]] || continue
		((EUID != 0)) || open_to_all "$dir" || continue
		echo "$dir"
		return
	done < <(
		type -aP postgres || true
		printf '%s\n' {/usr/lib/postgresql/*,/usr/pgsql-*,{/opt/homebrew,/usr/local}/opt/postgresql*}/bin/postgres | sort -r
	)
	return 1
}

open_to_all() {
	[[ $1 == / ]] || { [[ $(find "$1" -maxdepth 0 -perm -001) ]] && open_to_all "$(dirname "$1")"; }
}

postgres_conda() { conda_create "$1" "postgresql${major:+=$major}"; }
postgres_brew() { brew_link "$1" "postgresql@${major:-18}"; }
postgres_apt() {
	local version
	have apt-get && say "unpacking PostgreSQL from the system's packages" && apt_init "$1" || return
	version=${major:-$(apt-cache -c "$1/apt/apt.conf" depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')}
	apt_unpack "$1" "postgresql-$version" "postgresql-client-$version" &&
		wrap_native "$1" "$1/root/usr/lib/postgresql/$version/bin"/*
}

# A daemon's package has the name of its $program.
daemon_brew() { brew_link "$1" "$program"; }
daemon_apt() {
	have apt-get && say "unpacking $program from the system's packages" &&
		apt_init "$1" && apt_unpack "$1" "$program" && wrap_native "$1" "$1/root/usr/sbin/$program"
}

llama_brew() { brew_link "$1" llama.cpp; }
llama_conda() { conda_create "$1" llama.cpp; }

# Debian's build comes before conda-forge's, which has no AVX code and generates a tenth as fast.
# It needs testing's libc, so it runs under testing's loader.
llama_debian() {
	local dir=$1 loader lib program
	have apt-get && mkdir "$dir" && [[ $(debian_mirror) ]] || return
	say "unpacking llama.cpp from Debian testing"
	apt_init_testing "$dir" && apt_unpack "$dir" llama.cpp-tools || return
	loader=$(printf '%s\n' "$dir"/root/usr/lib/*-linux-gnu*/ld-linux*.so.*)
	lib=$(dirname "$loader")
	# ggml looks for its backends beside the running executable, which is the loader.
	cp "$lib"/ggml/backends*/* "$lib" || return
	for program in llama-server llama-quantize; do
		wrap "$dir" "$program" "$loader" --library-path "$lib:$lib/llama" "$dir/root/usr/bin/$program" || return
	done
}

case ${1-} in
postgres)
	major=${2-}
	[[ $major =~ ^[0-9]*$ ]] || die "$major is not a major version of PostgreSQL, such as 18"
	if [[ -z $major && ${PGJURY_PG_BIN-} ]]; then
		echo "$PGJURY_PG_BIN"
		exit
	fi
	installed_postgres || provide "postgres$major" postgres postgres_conda postgres_brew postgres_apt ||
		die "cannot get PostgreSQL${major:+ $major}: install it and put its programs on PATH, or install micromamba"
	;;
pgbouncer | haproxy)
	PATH=$PATH:/usr/sbin on_path "$1" || provide "$1" "$1" daemon_apt daemon_brew ||
		die "cannot get $1: install it and put it on PATH"
	;;
llama)
	on_path llama-server || provide llama llama-server llama_brew llama_debian llama_conda ||
		die "cannot get llama.cpp: install it and put llama-server on PATH, or install Homebrew or micromamba"
	;;
*)
	die "usage: $0 postgres [MAJOR] | pgbouncer | haproxy | llama"
	;;
esac
