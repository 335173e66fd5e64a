#!/usr/bin/env bash
# Compares a library's soname and exported symbols with the list of them, or writes the list.
#
#     exports.sh compare|update LIBRARY LIST
set -euo pipefail
action=$1 library=$2 list=$3

exports() {
    objdump --private-headers "$library" | awk '$1 == "SONAME" { print "soname", $2 }'
    nm --dynamic --defined-only --format=posix "$library" | cut -d ' ' -f 1 | LC_ALL=C sort
}

if exports | grep -vE '^(soname |jw_)'; then
    echo "$library exports the names above, which do not start with jw_" >&2
    exit 1
elif [[ $action == update ]]; then
    exports >"$list"
elif ! exports | diff -u "$list" -; then
    echo "If that change is meant, build the target update_exports." >&2
    exit 1
fi
