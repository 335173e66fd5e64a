#!/usr/bin/env bash
# Installs the build into a temporary prefix, and uses it as an outside project would.
#
#     test_install.sh CMAKE BUILD_FOLDER PROGRAM.c COMPILER [FLAG...]
set -euo pipefail
cmake=$1 build=$2 program=$3
shift 3

fail() {
    echo "$*" >&2
    exit 1
}

prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
"$cmake" --install "$build" --prefix "$prefix"

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs jitweld)"
"$@" -std=c11 -Wall -Wextra -Werror "$program" "${flags[@]}" -o "$prefix/loop"

# b is zero after the first pass, so this is the mean of a + b / 4 over uniform a and b: near 5/8.
mean=$(LD_LIBRARY_PATH=$prefix/lib JITWELD_CACHE_DIR=$prefix/cache "$prefix/loop")
[[ $mean == 0.[5-7]* ]] || fail "loop printed \"$mean\", which is not near 0.625"

exports=$(nm --dynamic --defined-only --format=posix "$prefix/lib/libjitweld.so" |
    awk '$2 != "A" { print $1 }') # type A is a version's name, not a symbol
grep -q '^jw_add' <<<"$exports" || fail "the library does not export jw_add"
if grep -v '^jw_' <<<"$exports"; then
    fail "the library exports the names above, which do not start with jw_"
fi
