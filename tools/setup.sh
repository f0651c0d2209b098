#!/usr/bin/env bash
# The packages that wakedb needs, by their names in Debian and Ubuntu, and how to get them. The
# other scripts source this.
# shellcheck disable=SC2034 # They use the lists.

library_packages=(
  g++ cmake ninja-build ccache pkg-config
  liblmdb-dev libflatbuffers-dev flatbuffers-compiler flatbuffers-compiler-dev
  libxxhash-dev libsimdjson-dev libfmt-dev libzstd-dev libssl-dev
)
program_packages=(libcli11-dev libmicrohttpd-dev libsqlite3-dev libnats-dev libnftables-dev)
bench_packages=(libbenchmark-dev librocksdb-dev nats-server)
test_packages=(libgtest-dev "${bench_packages[@]}" nftables iproute2 haproxy openssl)
test_packages+=(libcurl4-openssl-dev chromium chromium-driver btrfs-progs sqlite3 rclone)
python_packages=(python3-dev python3-pytest python3-pip python3-venv)
deb_packages=(dpkg-dev file)
# clang-tidy is three times as fast from version 22, which skips system headers.
# Debian 12 has that version in its security archive.
lint_packages=(clang-format-19 clang-22 clang-tidy-22 shellcheck git eslint node-typescript)
lint_packages+=(mypy)
sanitizer_packages=(clang-19 lld-19 libclang-rt-19-dev llvm-19)

# For systems without apt: how to tell that what a package holds is there, by a program or a header.
# A package that is not listed has a program of its own name.
declare -A signs=(
  [g++]=c++ [ninja-build]=ninja [flatbuffers-compiler]=flatc [flatbuffers-compiler-dev]=flatc
  [liblmdb-dev]=lmdb.h [libflatbuffers-dev]=flatbuffers/idl.h [libxxhash-dev]=xxhash.h
  [libsimdjson-dev]=simdjson.h [libfmt-dev]=fmt/format.h [libcli11-dev]=CLI/CLI.hpp
  [libmicrohttpd-dev]=microhttpd.h [libnats-dev]=nats/nats.h [libssl-dev]=openssl/evp.h
  [libnftables-dev]=nftables/libnftables.h [libbenchmark-dev]=benchmark/benchmark.h
  [libsqlite3-dev]=sqlite3.h [librocksdb-dev]=rocksdb/db.h [libgtest-dev]=gtest/gtest.h
  [libcurl4-openssl-dev]=curl/curl.h [nftables]=nft [iproute2]=ip [chromium-driver]=chromedriver
  [dpkg-dev]=dpkg-shlibdeps [node-typescript]=tsc [llvm-19]=llvm-symbolizer-19
  [lld-19]=ld.lld-19 [libclang-rt-19-dev]=clang-19 [btrfs-progs]=mkfs.btrfs [libzstd-dev]=zstd.h
  [python3-dev]=python3-config [python3-pytest]=pytest [python3-pip]=pip3 [python3-venv]=python3
)

# Says what is missing, and leaves it to the build to tell whether it can do without.
name_missing_packages() {
  local package sign missing=()
  for package in "$@"; do
    sign=${signs[$package]:-$package}
    if [[ $sign == *.h || $sign == *.hpp ]]; then
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$sign" |
        "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 || missing+=("the header $sign ($package)")
    else
      PATH=$PATH:/usr/sbin:/sbin command -v "$sign" >/dev/null ||
        missing+=("the program $sign ($package)")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "This system has no apt, so nothing is installed. These are missing, with Debian's names:" >&2
  printf '  %s\n' "${missing[@]}" >&2
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# Installs those of the named packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    name_missing_packages "$@"
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "These packages are missing, and will be installed with apt-get:" >&2
  echo "  ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That takes root, and there is no sudo. Install them as root, then run this again." >&2
      return 1
    fi
    sudo=(sudo)
  fi
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update || echo "apt-get update failed; trying the lists that it has." >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# build_preset PRESET [TARGET...]: configures build/ with a preset of CMakePresets.json, and builds
# those targets, or all.
build_preset() {
  local targets=("${@:2}")
  cmake --preset "$1" --log-level=WARNING
  cmake --build build --parallel "${JOBS:-$(nproc)}" --target "${targets[@]:-all}"
}
