# shellcheck shell=bash
# What the scripts share. Sourcing it leaves the repository's root in $root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

die() {
    echo "$0: $*" >&2
    exit 1
}

has_command() { command -v "$1" >/dev/null; }

# Before there is a compiler, every header counts as missing; apt skips what it has.
has_header() {
    local flags=()
    if [[ $# -gt 1 ]]; then
        read -ra flags <<<"$(pkg-config --cflags "$2" 2>/dev/null)"
    fi
    "${CC:-cc}" "${flags[@]}" -E -include "$1" -x c /dev/null >/dev/null 2>&1
}

# Asks for what a Debian package provides, not for the package, so other systems pass too.
is_present() {
    case $1 in
    build-essential) has_header stdio.h && has_command "${CXX:-c++}" ;;
    ninja-build) has_command ninja ;;
    zlib1g-dev) has_header zlib.h zlib ;;
    libxxhash-dev) has_header xxhash.h libxxhash ;;
    uthash-dev) has_header uthash.h ;;
    libcjson-dev) has_header cjson/cJSON.h libcjson ;;
    libzip-dev) has_header zip.h libzip ;;
    libcsv-dev) has_header csv.h ;;
    libpng-dev) has_header png.h libpng ;;
    libjpeg-dev) has_header jconfig.h libjpeg ;;
    libopenblas0) [[ $("${CC:-cc}" -print-file-name=libopenblas.so.0 2>/dev/null) == /* ]] ;;
    libsleef-dev) has_header sleef.h sleef ;;
    libpcre2-dev) pkg-config --exists libpcre2-8 2>/dev/null ;;
    libopenmpi-dev) has_command mpicc ;;
    openmpi-bin) has_command mpirun ;;
    libcmocka-dev) has_header cmocka.h cmocka ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer*" >/dev/null ;;
    libomp-dev) CC=clang has_header omp.h ;;
    dpkg-dev) has_command dpkg-shlibdeps || ! has_command apt-get ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    python3-dev) python3 -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' 2>/dev/null ;;
    locales) [[ -d /usr/share/i18n/charmaps ]] ;;
    dataset-fashion-mnist) [[ -d /usr/share/datasets/fashion-mnist ]] ;;
    *) has_command "$1" ;;
    esac
}

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# require PACKAGE...: installs those that are missing, or else names them and stops.
require() {
    local package missing=()
    for package; do
        is_present "$package" || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    has_command apt-get ||
        die "please install your system's equivalents of these Debian packages: ${missing[*]}"
    [[ $EUID == 0 ]] || has_command sudo ||
        die "please run this as root: apt-get install ${missing[*]}"
    echo "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# require_for_build [PACKAGE...]. The CUDA toolkit is optional, and yours to install.
require_for_build() {
    require build-essential cmake ninja-build pkg-config zlib1g-dev libxxhash-dev uthash-dev \
        libsleef-dev libcjson-dev libzip-dev libcsv-dev libpng-dev libjpeg-dev libopenblas0 "$@"
}

require_for_checks() {
    require_for_build libcmocka-dev libopenmpi-dev openmpi-bin clang-format clang-tidy python3-venv \
        clang libclang-rt-dev libomp-dev git dpkg-dev file locales libpcre2-dev python3-dev
}

# configure FOLDER [OPTION...]. A folder that is configured already keeps its generator.
configure() { CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$@"; }

# run_tests FOLDER [CTEST ARGUMENT...]
run_tests() { ctest --parallel "$(nproc)" --output-on-failure --no-tests=error --test-dir "$@"; }

# The checks build apart from the demo, whose kernels must suit whatever GPU it finds.
check_build=$root/build-test

venv=$check_build/venv

# Pinned, so that a new release's new rules or results do not fail an unchanged tree.
python_packages=(ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 pandas==3.1.2 safetensors==0.8.0
    huggingface_hub==2.8.0 onnxruntime==1.32.0 scipy==1.17.1 pillow==13.0.0
    nanobind==3.1.0 ml_dtypes==0.7.0 pytest==9.2.0 scikit-learn==1.9.1 tokenizers==1.0.1)

require_venv() {
    [[ $(cat "$venv/tools" 2>/dev/null) != "${python_packages[*]}" ]] || return 0
    python3 -m venv "$venv" && "$venv/bin/pip" install --quiet "${python_packages[@]}" &&
        echo "${python_packages[*]}" >"$venv/tools"
}

# To test exchange with PyTorch and CuPy too, set JITWELD_PYTHON to a Python that has them, and nanobind.
configure_for_checks() {
    local python=${JITWELD_PYTHON:-$venv/bin/python}
    configure "$check_build" -DJITWELD_WERROR=ON -DJITWELD_CUDA_ARCHS="${JITWELD_CUDA_ARCHS:-90}" \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DJITWELD_PYTHON="$python" \
        -DJITWELD_PYTHON_PACKAGE=ON -DPython_EXECUTABLE="$python"
}
