#!/usr/bin/env bash
# Installs the Debian 12 packages that are missing, as root or through sudo.
# Usage: jobs/dependencies.sh [run] [test] [lint]
set -euo pipefail

declare -A groups=(
  [run]="g++ cmake make pkg-config openmpi-bin libslepc-real-dev libhdf5-openmpi-dev zlib1g-dev
    liblapack-dev libopenblas0-serial libeigen3-dev libtomlplusplus-dev libcli11-dev libfmt-dev
    libboost-dev libutf8proc-dev python3 python3-h5py python3-h5netcdf python3-xarray
    python3-matplotlib python3-jinja2 python3-pil"
  [test]="libgtest-dev libgmock-dev python3-pytest python3-pytest-xdist python3-scipy python3-pot
    python3-pip python3-setuptools python3-wheel hdf5-tools chromium git file dpkg-dev
    libflint-arb-dev texlive-latex-base time libfuse3-dev fuse3
    mkdocs mkdocs-material python3-pymdownx libjs-katex"
  [lint]="clang clang-format mypy libbenchmark-dev"
)

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
