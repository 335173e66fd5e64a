#!/usr/bin/env bash
# Installs the build, moves it, and uses it as outside projects would: by pkg-config and by CMake.
set -euo pipefail
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

prefix="$scratch/moved é"
"$CMAKE" --install "$BUILD" --prefix "$scratch/first"
mv first "$prefix"
check_gpu_files "$prefix/$LIBDIR"
if grep -rIlF -e "$scratch/first" -e "$BUILD/" -e "$root/include" "$prefix"; then
    fail "the files above name the first prefix, the build or the checkout"
fi

# pkg-config escapes spaces for a shell to read, as one does in a makefile.
build_by_pkg_config() {
    local program=$1 package=$2 flags
    flags=$(PKG_CONFIG_PATH=$prefix/$LIBDIR/pkgconfig pkg-config --cflags --libs "$package = $VERSION")
    xargs "$CC" -std=c11 "$here/consumer/$program.c" -o "by-pkg-config/$program" \
        -Wl,-rpath,"$prefix/$LIBDIR" <<<"$CFLAGS $flags"
}
mkdir by-pkg-config
build_by_pkg_config sum jitweld
[[ $HAS_MPI == 0 ]] || build_by_pkg_config ranks jitweld-mpi
run_consumer by-pkg-config

configure() {
    "$CMAKE" -S "$here/consumer" -B by-cmake -DCMAKE_PREFIX_PATH="$prefix" "$@"
}

# refuses REASON OPTION...
refuses() {
    local reason=$1
    shift
    ! configure "$@" >refusal 2>&1 || fail "find_package accepted $*"
    grep -qF "$reason" refusal || fail "find_package did not say \"$reason\": $(cat refusal)"
}

major=${VERSION%%.*}
configure -DREQUEST="$major.0" -DWITH_MPI="$HAS_MPI"
"$CMAKE" --build by-cmake
run_consumer by-cmake
refuses "version: $VERSION" -DREQUEST=$((major + 1)) -DWITH_MPI=0

# Where there is no MPI, the core is still found.
configure -DREQUEST="$VERSION" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
refuses 'no component "mpi"' -DREQUEST="COMPONENTS;mpi"
