#!/bin/sh
# Runs the Python tests on the extension of an EAGERFLOW_SANITIZE=address build, from the root of the
# checkout: `run_sanitized_python_tests.sh BUILD PYTHON [pytest's arguments]`.
set -eu

package=$(cd "$1/package" && pwd)
python=$2
shift 2

find "$package" -name '*.py' -delete
tar -C python --exclude '*.so' --exclude __pycache__ -c eagerflow | tar -C "$package" -x

# The C++ library comes before the sanitizer's, whose `new` would abort instead of throwing. Python
# does not free everything when it exits, so leaks are not sought. The package is imported before
# pytest puts the ordinary one on the path, and a report must get past pytest's capture.
LD_PRELOAD="$(c++ -print-file-name=libstdc++.so) $(c++ -print-file-name=libasan.so)" \
  ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0:detect_leaks=0:quarantine_size_mb=32" \
  PYTHONPATH=$package \
  exec "$python" -c 'import eagerflow, pytest; raise SystemExit(pytest.main())' --capture=sys "$@"
