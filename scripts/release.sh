#!/usr/bin/env bash
# Builds a static pgjury for this machine's kind of Linux.
#
#   release.sh              a tarball and a .deb, in dist/
#   release.sh --tree DIR   only the files, in DIR/bin and DIR/share
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

# A release is named by its tag, or else by its commit's time.
version=$(git describe --tags 2>/dev/null || git log -1 --format=0.0.0-%cd --date=format:%Y%m%d%H%M%S 2>/dev/null || echo 0.0.0)
version=${version#v}

# notices prints the licences of all that is linked into the binary.
notices() {
	local dir
	{
		go env GOROOT
		echo internal/repair/english
		go list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Dir}}{{end}}' ./cmd/proxy
	} | sort -u | while read -r dir; do
		printf '\n======== %s\n\n' "${dir#"$(go env GOMODCACHE)/"}" | sed "s|$(go env GOROOT)|Go|"
		find "$dir" -maxdepth 1 -type f \( -iname '*LICEN[CS]E*' -o -iname 'COPYING*' -o -iname 'NOTICE*' \) -exec cat {} +
	done
}

# make_tree DIR
make_tree() {
	local docs=$1/share/doc/pgjury
	mkdir -p "$docs"
	go build -trimpath -tags netgo,osusergo -ldflags "-s -X main.version=$version -linkmode external -extldflags -static" -o "$1/bin/pgjury" ./cmd/proxy
	cp -r README.md LICENSE docs "$docs"
	notices >"$docs/NOTICES"
}

if [[ ${1-} == --tree ]]; then
	make_tree "$2"
	exit
fi

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
make_tree "$root/usr"
install -D -m 644 packaging/pgjury.service "$root/usr/lib/systemd/system/pgjury.service"
install -D -m 600 packaging/pgjury.default "$root/etc/default/pgjury" # it may come to hold a key
name=pgjury_${version}_$(go env GOARCH)

mkdir -p dist
tar -C "$root" --owner 0 --group 0 --transform "s,^usr,$name," --transform "s,^etc,$name/etc," -czf "dist/$name.tar.gz" usr etc

mkdir "$root/DEBIAN"
echo /etc/default/pgjury >"$root/DEBIAN/conffiles"
install -m 755 packaging/postinst packaging/prerm "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: pgjury
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${PGJURY_MAINTAINER:-The pgjury project}
Section: database
Priority: optional
Recommends: ca-certificates
Suggests: llama.cpp-tools, postgresql
Description: PostgreSQL proxy that answers questions and repairs failing reads
 Ordinary traffic passes untouched. A question goes to a jury of model agents,
 whose SQL runs read-only on the client's own connection.
END
dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/$name.deb" >&2
ls dist/"$name".*
