#!/usr/bin/env bash
# usage: run_blocks.sh HAS_GPU [--mpiexec MPIEXEC] PROGRAM...
# Runs a page's programs in order in one scratch folder, so that one may read what another wrote.
# Each must succeed, and print the lines of PROGRAM.expected in their order, among any others.
set -euo pipefail

[[ $JITWELD_DEVICE != cuda* ]] || "$1" || exit 77
shift
launcher=()
if [[ $1 == --mpiexec ]]; then
    launcher=("$2" -n 2)
    shift 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    printf '%s\n' "$program $1. It printed:" "$output" >&2
    exit 1
}

for program; do
    output=$("${launcher[@]}" "$program" 2>&1) || fail "exited with status $?"
    rest=$'\n'$output$'\n'
    while IFS= read -r line; do
        [[ $rest == *$'\n'"$line"$'\n'* ]] || fail "did not print \"$line\""
        rest=$'\n'${rest#*$'\n'"$line"$'\n'}
    done <"$program.expected"
done
