"""Each other file here is a TensorFlow program that asserts one promise of Eagerflow's."""

from pathlib import Path

import pytest
from processes import run_python

PROGRAMS = sorted(set(Path(__file__).parent.glob("*.py")) - {Path(__file__)})


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_program_passes_unchanged(program, tmp_path):
    result = run_python("-m", "eagerflow", "run", program, cwd=tmp_path, timeout=300)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
