"""The frameworks that are timed, and how each is installed and started."""

import dataclasses
import json
import os
import pathlib
import shutil
import subprocess
import sys

WORKLOADS = pathlib.Path(__file__).parent / "workloads"

PIP_PACKAGES = {
    "tf": ["tensorflow==2.21.*", "tf-keras==2.21.*", "tensorflow-probability==0.25.*", "pillow"],
    "jax": ["jax", "optax"],
}
# torch.compile falls back to scalar code with a compiler that it dislikes.
TORCH_PACKAGES = ["python=3.11", "pytorch-cpu", "numpy", "gxx=14"]

# Keeps glibc from returning memory between steps, which makes PyTorch up to 1.8 times faster.
PEER_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": "1073741824",
    "MALLOC_TRIM_THRESHOLD_": "4294967296",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
WITHOUT_AVX512 = {
    "EAGERFLOW_INSTRUCTION_SET": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


@dataclasses.dataclass(frozen=True)
class Contestant:
    """A framework in one of its modes."""

    label: str
    framework: str
    mode: str

    @property
    def api(self):
        return "tf" if self.framework == "eagerflow" else self.framework


EAGERFLOW = Contestant("Eagerflow", "eagerflow", "default")
EAGERFLOW_EAGER = Contestant("Eagerflow, run_eagerly", "eagerflow", "eager")
TF_GRAPH = Contestant("TF graph", "tf", "default")
TORCH = Contestant("torch", "torch", "eager")
TORCH_CHANNELS_FIRST = Contestant("torch, channels first", "torch", "channels_first")
JAX = Contestant("JAX", "jax", "jit")
PEERS = [TF_GRAPH, TORCH, Contestant("torch.compile", "torch", "compile"), JAX]
SLOW_PEERS = [Contestant("TF XLA", "tf", "xla"), Contestant("TF eager", "tf", "eager")]


class Environments:
    """One Python environment for each peer, under a folder."""

    def __init__(self, folder):
        self.folder = pathlib.Path(folder).resolve()

    def python(self, framework):
        if framework == "eagerflow":
            return pathlib.Path(sys.executable)
        return self.folder / framework / "bin" / "python"

    def install(self, framework):
        prefix = self.folder / framework
        done = prefix / "installed"
        if done.exists():
            return
        if framework == "torch":
            if not shutil.which("micromamba"):
                sys.exit("PyTorch comes from conda-forge: install micromamba, then run this again.")
            create = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"]
            subprocess.run([*create, *TORCH_PACKAGES], check=True)
        else:
            subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
            pip = [self.python(framework), "-m", "pip", "install", "-q"]
            subprocess.run([*pip, *PIP_PACKAGES[framework]], check=True)
        done.touch()

    def version(self, framework):
        module = {"tf": "tensorflow"}.get(framework, framework)
        script = f"import importlib.metadata as m; print(m.version('{module}'))"
        return subprocess.check_output([self.python(framework), "-c", script], text=True).strip()

    def variables(self, framework):
        """The environment variables of the framework's processes."""
        # A pinned OpenBLAS kernel would slow the peers down.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        if framework != "eagerflow":
            path = f"{self.python(framework).parent}:{environment['PATH']}"
            environment |= PEER_SETTINGS | {"PATH": path}
            environment.pop("PYTHONPATH", None)
        return environment

    def start(self, framework, script, arguments, settings=None, as_tensorflow=True):
        """`as_tensorflow` has Eagerflow imported under that name before the script starts."""
        environment = self.variables(framework)
        command = [self.python(framework), WORKLOADS / script, *map(str, arguments)]
        if framework == "eagerflow" and as_tensorflow:
            command[1:1] = ["-m", "eagerflow", "run"]
        elif "flipout_cnn" in arguments:  # TensorFlow Probability needs Keras 2
            environment["TF_USE_LEGACY_KERAS"] = "1"
        return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment | (settings or {}))

    def run(self, framework, script, arguments, settings=None):
        return finish(self.start(framework, script, arguments, settings))


def finish(process):
    """The JSON line that the process prints last, with its peak memory."""
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return json.loads(output.splitlines()[-1]) | {"peak_mb": round(usage.ru_maxrss / 1024)}
