#!/usr/bin/env bash
# Installs the servers and drivers that internal/compat needs, and runs its tests.
#
#   compat.sh PGJURY [GO TEST FLAGS]
#
# Drivers go where tool.sh puts tools. Python, Node and Java are the machine's, else conda-forge's.
set -euo pipefail
exec </dev/null
umask 022

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

(($#)) || die "usage: $0 PGJURY [GO TEST FLAGS]"
pgjury=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift
cd "$(dirname "$0")/.."
clients=$PWD/internal/compat/clients
jdbc=org.postgresql:postgresql:42.7.15
maven_plugin=org.apache.maven.plugins:maven-dependency-plugin:3.11.0

# drivers LANGUAGE PINS prints a directory filled by install_LANGUAGE. New pins get a new directory.
drivers() (
	dir=$tools/drivers-$1-$(cksum <<<"$2" | cut -d' ' -f1)
	[[ -e $dir/.complete ]] || { mkdir -p "$tools" && lock "$dir.lock"; } || exit
	if [[ ! -e $dir/.complete ]]; then
		say "installing the $1 drivers"
		{ rm -rf "$dir" && mkdir -p "$dir" && cd "$dir" && "install_$1" >&2 && touch .complete; } ||
			die "cannot install the $1 drivers: install $1 and its package manager, or micromamba"
	fi
	echo "$dir"
)

# from_conda PACKAGE... installs a language into ./runtime, and puts it on PATH.
from_conda() { conda_create "$PWD/runtime" "$@" && PATH=$PWD/runtime/bin:$PATH; }

install_python() {
	python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || from_conda python=3.15 || return
	python3 -m venv . && bin/pip install --quiet --disable-pip-version-check --only-binary :all: -r "$clients/requirements.txt"
}

install_node() {
	have npm && node -e 'process.exit(+(parseInt(process.versions.node) < 26))' || from_conda nodejs=26 || return
	cp "$clients/package.json" . && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
}

install_java() {
	have mvn && javac --release 25 --version >/dev/null 2>&1 || from_conda openjdk=25 maven=3.9 || return
	[[ ! -d runtime ]] || unset JAVA_HOME
	mvn --batch-mode --quiet "$maven_plugin:copy" -Dartifact="$jdbc" -DoutputDirectory="$PWD" -Dmdep.stripVersion \
		-Dmaven.repo.local="$tools/maven-repository"
}

set -o allexport
COMPAT_POSTGRES_15=$(scripts/tool.sh postgres 15)
COMPAT_POSTGRES_18=$(scripts/tool.sh postgres 18)
COMPAT_PGBOUNCER=$(scripts/tool.sh pgbouncer)
COMPAT_HAPROXY=$(scripts/tool.sh haproxy)
COMPAT_PYTHON=$(drivers python "$(<"$clients/requirements.txt")")
COMPAT_NODE=$(drivers node "$(<"$clients/package.json")")
COMPAT_JAVA=$(drivers java "$jdbc")
COMPAT_PGJURY=$pgjury
PATH=$COMPAT_NODE/runtime/bin:$COMPAT_JAVA/runtime/bin:$PATH

exec go test -tags compat -count=1 -timeout=30m -v ./internal/compat "$@"
