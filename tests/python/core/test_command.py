"""`eagerflow run` and `install_as_tensorflow`."""

import pytest
from processes import run_python


@pytest.fixture
def run_script(tmp_path):
    def run(source, *arguments):
        script = tmp_path / "script.py"
        script.write_text(source)
        return run_python("-m", "eagerflow", "run", script, *arguments)

    return run


def test_every_form_of_import(run_script):
    result = run_script("""
import builtins, importlib.util
for name in ["tensorflow", "keras", "tf_keras", "tensorflow.keras.layers"]:
    assert importlib.util.find_spec(name), name

import eagerflow
import keras.datasets.mnist
import tensorflow as tf
import tensorflow.compat.v1 as v1
import tensorflow.keras.layers
import tensorflow.nest as nest
import tf_keras
from keras import *
from tensorflow import *
from tensorflow.compat.v1.train import AdamOptimizer
from tensorflow.keras.datasets import mnist
from tensorflow.python import keras as private_keras
from tensorflow.python.framework.ops import disable_eager_execution
from tensorflow.python.keras.layers import Dense
from tf_keras.layers import Dense as OldDense

assert tf.keras is keras is private_keras is eagerflow.keras
assert Dense is OldDense is layers.Dense is tf_keras.layers.Dense is tf.keras.layers.Dense
assert constant is tf.constant is eagerflow.constant
assert nest is eagerflow.nest and nest.__name__ == "eagerflow.nest"
assert mnist is keras.datasets.mnist and v1 is tf.compat.v1
builtins.print(*(module.__version__ for module in (tf, keras, tf_keras, eagerflow)))
""")
    assert (result.stdout, result.stderr) == ("2.21.0 3.16.0 2.21.0 0.1.0\n", "")


def test_tensorflow_probability_is_answered(run_script):
    result = run_script("""
import tensorflow_probability as tfp
from tensorflow_probability.python.layers import DenseFlipout
print(tfp.__name__, tfp.__version__, DenseFlipout is tfp.layers.DenseFlipout)
""")
    assert (result.stdout, result.stderr) == ("eagerflow.probability 0.25.0 True\n", "")


def test_missing_names_raise_pythons_usual_errors(run_script):
    result = run_script("""
for line in ["import tensorflow.nothing", "from keras.datasets import nothing", "import keras.a.b",
             "import tensorflow.constant", "import tensorflow; tensorflow.nothing"]:
    try:
        exec(line)
    except (ImportError, AttributeError) as error:
        print(type(error).__name__, "does not implement" in str(error))
""")
    assert result.stdout.splitlines() == [
        "ModuleNotFoundError True",
        "ImportError False",
        "ModuleNotFoundError True",
        "ModuleNotFoundError True",
        "AttributeError True",
    ]


def test_the_script_runs_as_python_would_run_it(run_script, tmp_path):
    (tmp_path / "neighbour.py").write_text("import tensorflow")
    result = run_script(
        """
import atexit, sys, neighbour
marker = "alive"
atexit.register(lambda: print(sys.modules["__main__"].marker))
print(__name__, __file__ == sys.argv[0], sys.argv[1:])
sys.exit(7)
""",
        *["--", "-h", "--version", "a b"],
    )
    assert result.stdout == "__main__ True ['--', '-h', '--version', 'a b']\nalive\n"
    assert result.returncode == 7


def test_a_traceback_starts_in_the_script(run_script):
    result = run_script("import tensorflow as tf\ntf.constant(1) + tf.constant(1.0)")
    lines = result.stderr.splitlines()
    assert result.returncode == 1
    assert 'script.py", line 2' in lines[1] and "InvalidArgumentError" in lines[-1]


def test_a_missing_script_is_named():
    result = run_python("-m", "eagerflow", "run", "absent.py")
    assert result.returncode == 2 and "no file 'absent.py'" in result.stderr


def test_child_processes_inherit_the_names(run_script):
    result = run_script("""
import multiprocessing, subprocess, sys
import tensorflow as tf

def double(x):
    return x * 2

if __name__ == "__main__":
    for method in ["spawn", "forkserver"]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(int(pool.apply_async(double, [tf.constant(2)]).get(30)), flush=True)
    program = "from keras.datasets import mnist; print(mnist.__name__)"
    subprocess.run([sys.executable, "-c", program])
""")
    assert (result.stdout, result.stderr) == ("4\n4\neagerflow.keras.datasets.mnist\n", "")


def test_a_real_tensorflow_is_left_alone_until_asked(tmp_path):
    (tmp_path / "tensorflow.py").write_text("__version__ = 'real'")
    show = "import tensorflow; print(tensorflow.__version__)"
    install = "eagerflow.install_as_tensorflow()"

    def run(*lines):
        return run_python("-c", "\n".join(["import eagerflow", *lines]), paths=[tmp_path])

    assert run(install, install, show).stdout == "2.21.0\n"
    too_late = run(show, install)
    assert too_late.stdout == "real\n" and "restart the kernel" in too_late.stderr
