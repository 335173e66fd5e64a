# shellcheck shell=bash
# What the tests here share. CMakeLists.txt describes the build to them in the environment.
# Sourcing this enters a temporary folder, $scratch.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck disable=SC2034
root=${here%/tests/install}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export JITWELD_CACHE_DIR=$scratch/cache JITWELD_DEVICE=cpu JITWELD_JIT=off

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

skip_without() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || skip "there is no $tool"
    done
}

# expect TEXT COMMAND...: the command succeeds, and prints exactly that.
expect() {
    local wanted=$1 printed
    shift
    printed=$("$@") || fail "$* failed"
    [[ $printed == "$wanted" ]] || fail "$* printed \"$printed\", not \"$wanted\""
}

# run_consumer FOLDER: runs the programs of consumer/, which were built there.
run_consumer() {
    expect "headers $VERSION, library $VERSION, sum 45" "$1/sum"
    # Open MPI leaks, which would fail a sanitized program.
    [[ $HAS_MPI == 0 ]] ||
        expect "2 ranks, sum 3" env LSAN_OPTIONS=detect_leaks=0 "$MPIEXEC" -n 2 "$1/ranks"
}

# check_gpu_files LIBRARY_FOLDER: what a build with CUDA needs at run time lies beside the library.
check_gpu_files() {
    [[ $HAS_CUDA == 0 || (-x $1/jitweld/jitweld-nvrtc && -f $1/jitweld/jitweld-routines.so) ]] ||
        fail "$1/jitweld lacks the NVRTC helper or the routines"
}
