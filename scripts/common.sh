# shellcheck shell=bash
# What the set-up scripts share. Source it from the root of the project.

# shellcheck disable=SC2034 # the scripts that source this file use it
readonly BUILD_PACKAGES=(
    build-essential cmake ninja-build pkg-config protobuf-c-compiler
    libcjson-dev libcsv-dev libexif-dev libjpeg-dev libonnx-dev libopenblas-dev libpng-dev
    libprotobuf-c-dev librandom123-dev libsamplerate0-dev libsndfile1-dev libunistring-dev
    libxxhash-dev libyaml-dev libzip-dev zlib1g-dev
)

say() {
    printf '==> %s\n' "$*" >&2
}

# Installs those of the named Debian packages that are missing, and says so first.
install_missing() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Taking it that you have the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "Installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local folder=$1 generator=()
    shift
    say "Building in $folder/"
    [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
    cmake --build "$folder" --parallel "$(nproc)"
}

# Puts the references that the tests compare with (PyTorch, ONNX Runtime) into .venv/.
install_references() {
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    say "Installing the tests' Python references into .venv/"
    rm -rf .venv
    if command -v micromamba >/dev/null; then
        # conda-forge has a PyTorch without the gigabytes of CUDA libraries that PyPI's brings.
        micromamba create -y -q -p "$PWD/.venv" -c conda-forge python=3.11 pip pytorch-cpu >/dev/null
    else
        install_missing python3-venv
        /usr/bin/env python3 -m venv .venv
    fi
    .venv/bin/python -m pip install -q -r tests/requirements.txt
    cp tests/requirements.txt .venv/
}
