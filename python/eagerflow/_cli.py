"""The `eagerflow` command."""

import argparse
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

import eagerflow
from eagerflow import _core


def main() -> int:
    """Runs the command that `sys.argv` gives, and returns the exit status."""
    parser = argparse.ArgumentParser(
        prog="eagerflow", description="Deep learning, TensorFlow's way."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {eagerflow.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run a TensorFlow or Keras script, unchanged, on Eagerflow",
        usage="%(prog)s script [arguments ...]",
    )
    run.add_argument("script", help="a Python file; all that follows goes to it")
    commands.add_parser("demo", help="train a convolutional network on Fashion-MNIST")

    # The script's own arguments must reach it untouched, `--` and `-h` included.
    words = sys.argv[1:]
    options = parser.parse_args(words[:2] if words[:1] == ["run"] else words)
    if options.command == "demo":
        from eagerflow._demo import demo

        return demo()
    if not os.path.exists(options.script) or os.path.isdir(options.script):
        run.error(f"there is no file {options.script!r}")
    return _run_script(options.script, words[2:])


def _run_script(script: str, arguments: list[str]) -> int:
    """Does what `python script arguments` does.

    runpy would take `__main__` away again when the script's last line has run, while its threads
    and exit handlers still need it.
    """
    path = os.path.abspath(script)
    loader = SourceFileLoader("__main__", path)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins)
    sys.argv = [script, *arguments]
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    eagerflow.install_as_tensorflow()
    _core.end_job_on_failure()
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        # The traceback starts in the script.
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
