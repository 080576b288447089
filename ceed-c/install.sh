#!/bin/sh
# Builds libceedrs, and installs it under PREFIX with its header and its pkg-config and CMake files.
# The installed tree can be moved. Needs Linux, Rust and binutils.
#
#   install.sh [--mpi] PREFIX [FOLDER]     with FOLDER, takes the libraries that Cargo has built there
set -eu
features=
if [ "${1:-}" = --mpi ]; then features=mpi && shift; fi
case ${1:--} in -*) echo "usage: $0 [--mpi] PREFIX [FOLDER]" >&2 && exit 2 ;; esac
here=$(cd "$(dirname "$0")" && pwd)
prefix=$1 built=${2:-} lib=$1/lib

if [ -z "$built" ]; then
    built=$(cargo build --release --manifest-path "$here/Cargo.toml" --features "$features" \
        --message-format json-render-diagnostics |
        sed -n 's|.*"\([^"]*\)/libceedrs\.so".*|\1|p')
    [ -n "$built" ] || { echo "$0: Cargo did not build libceedrs.so" >&2 && exit 1; }
fi
version=$(cargo pkgid --offline --manifest-path "$here/Cargo.toml" | sed 's/.*[#@]//')
abi=${version%.*}

mkdir -p "$prefix/include" "$lib/pkgconfig" "$lib/cmake/ceedrs"
install -m 644 "$here/include/ceedrs.h" "$prefix/include"
install -m 755 "$built/libceedrs.so" "$lib/libceedrs.so.$abi"
ln -sf "libceedrs.so.$abi" "$lib/libceedrs.so"

# Nothing refers to the code that registers the backends, so a linker would leave it in Cargo's archive. One
# object has it all, and hides Rust's own symbols from any other Rust library in the program.
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
roots=$(nm -D --defined-only "$built/libceedrs.so" | sed -n 's/.* \(ceedrs_.*\)/--undefined=\1/p')
# shellcheck disable=SC2086
ld -r --strip-debug --gc-sections --force-group-allocation $roots --whole-archive "$built/libceedrs.a" -o "$work/ceedrs.o"
objcopy --wildcard --keep-global-symbol='ceedrs_*' --remove-section=.llvmbc --remove-section=.llvmcmd "$work/ceedrs.o"
ar rcs "$work/libceedrs.a" "$work/ceedrs.o"
install -m 644 "$work/libceedrs.a" "$lib"

fill() { sed "s/@VERSION@/$version/; s/@ABI@/$abi/" "$here/package/$1" >"$2/$1"; }
fill ceedrs.pc "$lib/pkgconfig"
fill ceedrs-config.cmake "$lib/cmake/ceedrs"
fill ceedrs-config-version.cmake "$lib/cmake/ceedrs"
echo "Installed ceedrs $version in $prefix"
