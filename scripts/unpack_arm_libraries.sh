#!/bin/sh
# Unpacks Debian's arm64 builds of the library's dependencies: `unpack_arm_libraries.sh FOLDER`.
# They are not installed, because some would replace their native builds.
set -eu

mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
root=$(cd "$1" && pwd)

arm_apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::Cache="$root/apt" -o Dir::State::Lists="$root/apt/lists" \
    -o Dir::State::Status=/dev/null -o Debug::NoLocking=true "$@"
}

arm_apt update
# shellcheck disable=SC2046  # a list of words
arm_apt install -y --download-only --no-install-recommends \
  $("$(dirname "$0")/install_packages.sh" list-libraries)
for package in "$root"/apt/archives/*.deb; do
  dpkg-deb --extract "$package" "$root"
done
rm -r "$root/apt"
