#!/usr/bin/env bash
# Prints the model for the demo, or nothing when pgjury can use its own default.
#
# Where the model hub does not serve that default, this builds a stand-in from the
# original weights of SmolLM2, once.
set -euo pipefail
exec </dev/null # stdin belongs to the caller's psql

scripts=$(dirname "$0")
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

hub=${HF_ENDPOINT:-https://huggingface.co}
hub=${hub%/}
default_repo=Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF
default_file=qwen2.5-coder-1.5b-instruct-q4_k_m.gguf
stand_in_repo=HuggingFaceTB/SmolLM2-1.7B-Instruct
stand_in=$cache/models/smollm2-1.7b-instruct-q4_0.gguf
work=$stand_in.work

# default_is_refused is false for an outage too: pgjury reports that, and tries again next time.
default_is_refused() {
	have curl && [[ $(curl --silent --head --location --max-time 20 --output /dev/null --write-out '%{http_code}' \
		"$hub/$default_repo/resolve/main/$default_file") == 40[134] ]]
}

download() {
	curl --fail --location --retry 3 --show-error "$2" --output "$work/$1" "$hub/$stand_in_repo/resolve/main/$1" ||
		die "cannot download $1 of $stand_in_repo: set PGJURY_MODEL to a GGUF file"
}

install_gguf() { "$work/python/bin/python" -m pip install --quiet --disable-pip-version-check gguf==0.19.0; }

get_python() {
	have python3 && python3 -m venv "$work/python" && install_gguf && return
	rm -rf "$work/python"
	conda_create "$work/python" python=3.15 pip && install_gguf
}

build_stand_in() {
	local quantize file meter=--silent
	quantize=$("$scripts/tool.sh" llama)/llama-quantize
	[[ -x $quantize ]] || die "cannot find $quantize: install all of llama.cpp, or set PGJURY_MODEL to a GGUF file"
	trap 'rm -rf "$work"' EXIT
	rm -rf "$work"
	mkdir "$work"
	get_python || die "cannot get Python's gguf package: install Python 3.15 with venv, or micromamba"

	for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json; do
		download "$file" --silent
	done
	[[ ! -t 2 ]] || meter=--progress-bar
	download model.safetensors "$meter"

	say "converting the model"
	TMPDIR=$work "$work/python/bin/python" "$scripts/convert_model.py" "$work" "$work/f16.gguf"
	rm "$work/model.safetensors"
	"$quantize" "$work/f16.gguf" "$work/q4_0.gguf" Q4_0 >"$work/log" 2>&1 ||
		die "llama-quantize failed: $(tail -n 5 "$work/log")"
	mv "$work/q4_0.gguf" "$stand_in"
}

if [[ -e $cache/models/$default_repo/$default_file ]]; then
	exit
fi
if [[ ! -e $stand_in ]]; then
	default_is_refused || exit 0
	mkdir -p "$cache/models"
	lock "$stand_in.lock"
fi
if [[ ! -e $stand_in ]]; then # another run may have built it while we waited
	say "the model hub does not serve $default_repo; using $stand_in_repo instead (a 3.4 GB download, once)"
	build_stand_in >&2
fi
echo "$stand_in"
