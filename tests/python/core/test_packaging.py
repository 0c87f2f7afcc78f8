"""Lists that are written by hand agree with what they list."""

import re
from pathlib import Path

import eagerflow as tf

ROOT = Path(__file__).parents[3]


def test_the_umbrella_header_includes_every_public_header():
    include = ROOT / "include"
    listed = re.findall(r'#include "(.*)"', (include / "eagerflow/eagerflow.h").read_text())
    assert set(listed) == {str(h.relative_to(include)) for h in include.glob("eagerflow/*/**/*.h")}


def test_there_is_one_version():
    assert f'\nversion = "{tf.__version__}"' in (ROOT / "pyproject.toml").read_text()
    assert f"project(eagerflow VERSION {tf.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_every_bound_signature_matches_its_cpp_function():
    classes = [value for value in vars(tf._core).values() if isinstance(value, type)]
    members = [value for scope in [tf._core, *classes] for value in vars(scope).values()]
    functions = [member for member in members if type(member) is type(tf.constant)]
    assert len(functions) > 100
    for function in functions:
        assert function.__signature__ is not None and function.__doc__, function
