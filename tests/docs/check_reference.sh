#!/usr/bin/env bash
# usage: check_reference.sh PAGE LIBRARY...
# Every public function that the libraries export is on the page. The list comes from the linker,
# so that a declaration which scripts/reference.py overlooks is noticed.
set -euo pipefail

page=$1
shift
exported=$(nm -D --defined-only "$@" | grep -oP ' T \Kjw_(?!private_)\w+' | sort -u)
declared=$(sed -n '/^```h$/,/^```$/p' "$page" | grep -oP '^\w[\w *]*[ *]\Kjw_\w+(?=\()' | sort -u)
missing=$(comm -23 <(echo "$exported") <(echo "$declared"))
if [[ -n $missing ]]; then
    printf '%s\n' "$page lacks:" "$missing" >&2
    exit 1
fi
