# shellcheck shell=bash
# Set-up that the other scripts share. Sourcing it sets $root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# The scripts run what they build on this machine. If it has no GPU, kernels for every usual card would only cost time.
((${#BASH_SOURCE[@]} == 1)) || export PENSTOCK_ONE_ARCHITECTURE=1

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "error: packages are missing, and there is no sudo. Run this once as root." >&2
    return 1
  fi
}

update_package_lists() {
  [[ -n ${lists_are_updated:-} ]] || as_root apt-get update -qq >&2
  lists_are_updated=yes
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so these must be installed already: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove \
    "${missing[@]}" >&2 && return
  echo "error: could not install ${missing[*]}" >&2
  echo "  If that would remove other packages, install them with apt yourself." >&2
  return 1
}

install_build_packages() {
  local packages=(g++ cmake ninja-build libtbb-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libcli11-dev
    libcereal-dev libpng-dev libxxhash-dev libisal-dev libcsv-dev zlib1g-dev)
  # Boost's versions exclude one another, and any of them will do.
  [[ -e /usr/include/boost/version.hpp ]] || packages+=(libboost-dev)
  install_packages "${packages[@]}"
}

# What the other plugins and the tests need, and the pixel job does not.
install_all_packages() {
  local packages=()
  packages+=(libgtest-dev libgmock-dev)
  packages+=(libopenmpi-dev openmpi-bin)
  packages+=(libhdf5-dev python3-h5py)
  packages+=(libcfitsio-dev libdeflate-dev liberfa-dev python3-astropy)
  packages+=(libopenblas-dev liblapacke-dev python3-numpy)
  install_build_packages
  install_packages "${packages[@]}"
}

# The tests' and the linters' Python, with the libraries that Debian 12 lacks or has too old.
python_tools=$root/build-python/bin
install_python_tools() {
  install_packages python3-venv python3-dev
  cmp --silent "$root/Python/requirements-dev.txt" "$root/build-python/installed.txt" && return
  python3 -m venv "$root/build-python"
  "$python_tools/pip" install --quiet --disable-pip-version-check -r "$root/Python/requirements-dev.txt" >&2
  cp "$root/Python/requirements-dev.txt" "$root/build-python/installed.txt"
}

# build PRESET TARGETS [CMAKE_ARGUMENT...]; all output goes to standard error.
build() {
  local preset=$1 folder=$root/build targets
  read -ra targets <<<"$2"
  shift 2
  [[ $preset == default ]] || folder+=-$preset
  cmake -S "$root" --preset "$preset" -DPENSTOCK_UNITY=ON "$@" >&2
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${targets[@]}" >&2
}
