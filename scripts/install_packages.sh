#!/bin/sh
# Installs the system packages that are missing: `install_packages.sh [build|test|lint|fuzz|arm]`.
set -eu

libraries="libhwy-dev libfmt-dev zlib1g-dev libjpeg-dev libpng-dev libgif-dev libstb-dev
           libprotozero-dev nlohmann-json3-dev libre2-dev libfarmhash-dev libgtest-dev"

case ${1:-build} in
  build)
    packages="g++ cmake ninja-build ccache python3-dev python3-venv $libraries
              libbenchmark-dev dataset-fashion-mnist"
    commands="c++ cmake ninja python3"
    needs="a C++20 compiler (GCC 12 or newer, or Clang), CMake 3.22 or newer, Ninja, and Python 3.10
or newer with its headers, zlib, libjpeg-turbo, libpng, giflib, stb, protozero, RE2 and
FarmHash. CMake downloads the other C++ libraries that are missing"
    ;;
  fuzz)
    packages="clang libclang-rt-dev llvm"
    commands=clang++
    needs="Clang, with libFuzzer and the sanitizers"
    ;;
  test)
    packages=mpich
    commands=mpiexec
    needs=MPICH
    ;;
  lint)
    packages="git clang-format clang-tidy"
    commands=$packages
    needs="git, clang-format and clang-tidy"
    ;;
  arm)
    packages="g++-aarch64-linux-gnu qemu-user cmake ninja-build ccache"
    commands=apt-get
    needs="Debian, whose arm64 libraries the Arm build uses"
    ;;
  list-libraries)
    echo "$libraries"
    exit
    ;;
  *)
    echo "usage: $0 [build|test|lint|fuzz|arm|list-libraries]" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null; then
  for command in $commands; do
    if ! command -v "$command" >/dev/null; then
      echo "$command is missing. Install $needs." >&2
      exit 1
    fi
  done
  exit 0
fi

missing=
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
sudo=sudo
[ "$(id -u)" != 0 ] || sudo=
# shellcheck disable=SC2086  # $missing is a list of words
if ! { $sudo apt-get update -qq &&
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing; }; then
  echo "That failed. Run this as root, then try again: apt-get install$missing" >&2
  exit 1
fi
