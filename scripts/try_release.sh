#!/usr/bin/env bash
# Runs `pgjury demo`, outside the checkout, from the newest packages in dist/ and from a build of a fresh clone.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
PGJURY_PG_BIN=$("$checkout/scripts/tool.sh" postgres)
export PGJURY_PG_BIN
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

deb=$(find "$checkout/dist" -name '*.deb' | sort | tail -n 1)
dpkg-deb -x "$deb" deb
mkdir tar && tar -xzf "${deb%.deb}.tar.gz" -C tar --strip-components 1
git clone --quiet "file://$checkout" clone
make -s -C clone build
mv clone/bin cloned && rm -rf clone

for pgjury in deb/usr/bin/pgjury tar/bin/pgjury cloned/pgjury; do
	echo "SELECT nmae FROM customers ORDER BY 1 LIMIT 1;" | "./$pgjury" demo --model none 2>&1 | grep 'Alpine Crumb' >/dev/null ||
		{ echo "$pgjury did not run the demo" >&2 && exit 1; }
	echo "$pgjury ran the demo"
done
