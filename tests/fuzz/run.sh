#!/bin/sh
# Fuzzes each target, and stops at the first fault: `run.sh BUILD SECONDS TARGET...`.
# BUILD/tests/fuzz/TARGET keeps the corpus for later runs, and any input that failed.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
folder=$(cd "$1" && pwd)/tests/fuzz
seconds=$2
shift 2

for TARGET; do
  export TARGET
  mkdir -p "$folder/$TARGET/corpus"
  # Images and tensors may rightly be thousands of times as large as their few bytes.
  case $TARGET in
    images | records) longest=2048 megabytes=256 ;;
    text_files | strings) longest=512 megabytes=64 ;;
    *) longest=16384 megabytes=64 ;;
  esac
  export ASAN_OPTIONS="allocator_may_return_null=1:max_allocation_size_mb=$megabytes"
  export UBSAN_OPTIONS=print_stacktrace=1
  set -- "$folder/fuzz"
  [ "$TARGET" != python_readers ] || set -- "${PYTHON:-python3}" "$here/python_readers.py"
  "$@" "$folder/$TARGET/corpus" -artifact_prefix="$folder/$TARGET/" -max_total_time="$seconds" \
    -max_len=$longest -timeout=30 -entropic_scale_per_exec_time=1 -print_final_stats=1
done
