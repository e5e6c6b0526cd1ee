#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: run.sh FOLDER RUNS SEED
# Runs the fuzzers in FOLDER from their seeds. An input that fails is left there as crash-*.
set -euo pipefail

folder=$1 runs=$2 seed=$3
seeds=$(dirname "$0")/seeds

# fuzz NAME FUZZER MAX-BYTES
fuzz() {
	local log=$folder/$1.log

	G_SLICE=always-malloc "$folder/$2-fuzzer" -runs="$runs" -seed="$seed" -max_len="$3" \
		-len_control=0 -timeout=60 -artifact_prefix="$folder/" "$folder/corpus/$1" 2>"$log" ||
		{ grep -v '^#[0-9]\|NEW_FUNC' "$log" && echo "fuzz $1 failed with seed $seed" && exit 1; }
	echo "fuzz $1: $(tail -n 1 "$log")"
}

rm -rf "$folder/corpus"
mkdir -p "$folder"/corpus/{csv,wav,timebase,model,console}
cp -r "$(dirname "$0")/hub-seeds" "$folder/corpus/hub"
cp -r "$(dirname "$0")/order-seeds" "$folder/corpus/order"
cp -r "$(dirname "$0")/../../userspace/service/output/templates" "$folder/corpus/template"
cp "$seeds"/* "$folder/corpus/csv"
iconv -t UTF-16 "$seeds/plain.csv" >"$folder/corpus/csv/wide.csv"
gzip -n <"$seeds/plain.csv" >"$folder/corpus/csv/plain.csv.gz"

# Eight 16-bit samples at 10 Hz, and two 32-bit floats.
printf 'RIFF4\0\0\0WAVEfmt \20\0\0\0\1\0\1\0\n\0\0\0\24\0\0\0\2\0\20\0data\20\0\0\0%s' \
	'        zzzzzzz' >"$folder/corpus/wav/pcm.wav"
printf 'RIFF,\0\0\0WAVEfmt \20\0\0\0\3\0\1\0\n\0\0\0(\0\0\0\4\0 \0data\10\0\0\0%s' \
	'   ?   ' >"$folder/corpus/wav/float.wav"
echo | tee -a "$folder"/corpus/wav/*.wav >/dev/null

printf '%b\n' '0,5 s;"ROM"' '[1.25 0.75] \e[1mU-Boot\r' '00:00:02 [  0.5] Linux' \
	'Jan 02 16:00:03.5 init' >"$folder/corpus/console/mixed.log"
printf '%s\n' Title 'name;time (ms)' '"ROM";0,5' 'U-Boot;12' >"$folder/corpus/console/list.csv"

fuzz csv recording 1024
fuzz wav recording 128
fuzz timebase timebase 100
OLD_MODEL=$(dirname "$0")/version-1.model fuzz model model 28
fuzz console console 256
fuzz hub hub 1024
fuzz order order 1024
fuzz template template 2048
