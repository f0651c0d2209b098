#!/usr/bin/env bash
# The Debian 12 packages that wakedb needs, and how to get them. The other scripts source this.
# shellcheck disable=SC2034 # They use the lists.

library_packages=(
  g++ cmake ninja-build ccache pkg-config
  liblmdb-dev libflatbuffers-dev flatbuffers-compiler flatbuffers-compiler-dev
  libxxhash-dev libsimdjson-dev libfmt-dev
)
program_packages=(libcli11-dev libmicrohttpd-dev libnats-dev libnftables-dev libssl-dev)
bench_packages=(libbenchmark-dev libsqlite3-dev librocksdb-dev nats-server)
test_packages=(libgtest-dev "${bench_packages[@]}" nftables iproute2 haproxy openssl)
test_packages+=(libcurl4-openssl-dev chromium chromium-driver)
deb_packages=(dpkg-dev file)
# clang-tidy is three times as fast from version 22, which skips system headers.
lint_packages=(clang-format-19 clang-tidy-22 shellcheck git eslint node-typescript)
fuzz_packages=(clang-19 libclang-rt-19-dev llvm-19 libgtest-dev)

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# Installs those of the named packages that are missing. Other systems name their packages
# differently, so there it only lists them, and the build reports what it cannot find.
install_packages() {
  local package missing=() sudo=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! is_debian_12; then
    echo "This is not Debian 12, so nothing is installed. You need your system's versions of:" >&2
    echo "  ${missing[*]}" >&2
    return 0
  fi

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

# Configures and builds build/ with a preset of CMakePresets.json.
build_preset() {
  cmake --preset "$1" --log-level=WARNING
  cmake --build build --parallel "${JOBS:-$(nproc)}"
}
