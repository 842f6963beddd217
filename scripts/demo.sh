#!/usr/bin/env bash
# Gets what `pgjury demo` needs, then runs it: demo.sh PGJURY_BINARY
set -euo pipefail
scripts=$(dirname "$0")

PGJURY_PG_BIN=$("$scripts/tool.sh" postgres)
export PGJURY_PG_BIN

if [[ -z ${PGJURY_MODEL_URL-} && ${PGJURY_MODEL-} != none ]]; then
	PATH=$PATH:$("$scripts/tool.sh" llama)
	model=${PGJURY_MODEL:-$("$scripts/model.sh")}
	[[ -z $model ]] || export PGJURY_MODEL=$model
fi

[[ -t 0 && -t 2 ]] || exec "$1" demo

# Job control gives the demo the terminal to itself. Otherwise each Ctrl-C meant for a query
# would also reach make, which dies at the second one.
set -m +e
"$1" demo
status=$?
while [[ $(jobs -s) ]]; do # pass a Ctrl-Z on to make, and resume with it
	kill -TSTP 0
	fg >/dev/null
	status=$?
done
exit "$status"
