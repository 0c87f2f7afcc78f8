"""No argument crashes or hangs the process: see bad_inputs.py."""

import sys
from pathlib import Path

import pytest
from processes import run_python

FOLDER = Path(__file__).parent


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_no_op_or_layer_crashes_or_hangs():
    paths = [FOLDER.parent, FOLDER.parent / "ops"]
    result = run_python(FOLDER / "bad_inputs.py", paths=paths, timeout=300)
    assert result.returncode == 0, result.stderr
    *deaths, summary = result.stdout.splitlines()
    assert not deaths, result.stdout + result.stderr
    assert int(summary.split()[0]) > 10_000
