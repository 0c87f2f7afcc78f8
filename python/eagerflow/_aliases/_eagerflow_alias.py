"""What the other modules of this folder do. It is on the path only after install_as_tensorflow."""

import importlib
import importlib.util
import os
import sys


def redirect(name: str) -> None:
    """Replaces the module `name`, which is being imported, by Eagerflow's.

    A child process may be a Python that lacks Eagerflow. It gets whatever it has under that name.
    """
    del sys.modules[name]
    if importlib.util.find_spec("eagerflow"):
        importlib.import_module("eagerflow").install_as_tensorflow()
    else:
        sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    importlib.import_module(name)
