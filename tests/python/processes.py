"""Runs Python in a new process, with the package that the tests use."""

import os
import subprocess
import sys
from pathlib import Path

import eagerflow


def run_python(*arguments, cwd=None, timeout=60, paths=()):
    search_path = os.pathsep.join(map(str, [Path(eagerflow.__file__).parents[1], *paths]))
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": search_path},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
