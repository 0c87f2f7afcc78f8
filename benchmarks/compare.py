"""Times Eagerflow and its peers in turn, and writes the tables and the chart of the docs.

python benchmarks/compare.py [--peers FOLDER] [--suites NAME ...] [--workloads NAME ...]
"""

import argparse
import functools
import json
import math
import os
import pathlib
import re
import statistics
import subprocess
import tempfile

import peers
import report
from peers import EAGERFLOW, EAGERFLOW_EAGER, JAX, TF_GRAPH, TORCH

ROOT = pathlib.Path(__file__).parent.parent
JAX_WORKLOADS = {"face_cnn", "tiny_mlp", "flipout_cnn", "wide_mlp", "convnet"}
SCALES = (0.7, 1.6)


class Comparison:
    """Each suite is a method that fills in its part of the results."""

    def __init__(self, options, results):
        self.options, self.results = options, results
        self.environments = peers.Environments(options.peers)
        self.peers = peers.PEERS + (peers.SLOW_PEERS if options.slow_modes else [])

    def time_steps(self, contestants, workload, scale=1, settings=None):
        row = {}
        for contestant in contestants:
            if contestant == JAX and workload not in JAX_WORKLOADS:
                continue
            script, arguments = f"workloads_{contestant.api}.py", [workload, contestant.mode, scale]
            try:
                result = self.environments.run(contestant.framework, script, arguments, settings)
            except subprocess.CalledProcessError as error:
                if contestant.framework == "eagerflow":
                    raise
                print(f"{workload} x{scale}, {contestant.label} is left out: {error}")
                continue
            print(
                f"{workload} x{scale}, {contestant.label}: {result['ms_per_step']} ms", flush=True
            )
            row[contestant.label] = result
        return row

    def close_peers(self, row):
        """Those that came within 30% of the fastest."""
        limit = 1.3 * report.fastest_peer(row)[1]
        return [
            peer
            for peer in (*self.peers, peers.TORCH_CHANNELS_FIRST)
            if peer.label in row and row[peer.label]["ms_per_step"] <= limit
        ]

    def with_more_rounds(self, row, workload, scale=1, settings=None):
        """Runs Eagerflow and the fastest peer again, in turn, and keeps the best run of each."""
        rival = min(self.close_peers(row), key=lambda peer: row[peer.label]["ms_per_step"])
        rounds = [row] + [
            self.time_steps([EAGERFLOW, rival], workload, scale, settings)
            for _ in range(self.options.rounds - 1)
        ]
        best = {
            label: min(
                (each[label] for each in rounds if label in each),
                key=lambda result: result["ms_per_step"],
            )
            for label in row
        }
        ours = [each[EAGERFLOW.label] for each in rounds]
        extra = statistics.median(run["first_epoch_s"] - run["later_epoch_s"] for run in ours)
        best[EAGERFLOW.label]["first_epoch_extra_s"] = round(extra, 3)
        return best

    def time_beside_rivals(self, workload, scale=1, settings=None):
        """Times Eagerflow and the peers that were close at the usual size."""
        close = self.close_peers(self.results["training"][workload])
        rivals = [peer for peer in close if peer.mode != "compile"] or [TORCH]
        row = self.time_steps([EAGERFLOW, *rivals], workload, scale, settings)
        if not report.peers_of(row):
            # With channels last, oneDNN crashes on some sizes of strided convolution.
            row |= self.time_steps([peers.TORCH_CHANNELS_FIRST], workload, scale, settings)
        return self.with_more_rounds(row, workload, scale, settings)

    def training(self):
        contestants = [EAGERFLOW, EAGERFLOW_EAGER, *self.peers]
        return {
            name: self.with_more_rounds(self.time_steps(contestants, name), name)
            for name in self.options.workloads
        }

    def scaled(self):
        return {
            name: {str(scale): self.time_beside_rivals(name, scale) for scale in SCALES}
            for name in self.options.workloads
        }

    def avx2(self):
        return {
            name: self.time_beside_rivals(name, settings=peers.WITHOUT_AVX512)
            for name in self.options.workloads
        }

    def shared_cores(self):
        def slowest(name, count):
            start = functools.partial(self.environments.start, "eagerflow", "workloads_tf.py")
            processes = [start([name]) for _ in range(count)]
            return max(peers.finish(process)["ms_per_step"] for process in processes)

        return {
            name: round(slowest(name, 2) / slowest(name, 1), 2) for name in self.options.workloads
        }

    def fixed_costs(self):
        def costs(framework):
            start = self.environments.start
            return peers.finish(start(framework, "latency.py", [framework], as_tensorflow=False))

        return {each.label: costs(each.framework) for each in (EAGERFLOW, TF_GRAPH, TORCH, JAX)}

    def beside_tensorflow(self, script):
        return {
            contestant.label: self.environments.run(contestant.framework, script, [])
            for contestant in (EAGERFLOW, TF_GRAPH)
        }

    def control_flow(self):
        return self.beside_tensorflow("control_flow.py")

    def pipelines(self):
        return self.beside_tensorflow("pipelines.py")

    def time_features(self, contestant, *patterns, settings=None):
        arguments = [contestant.api, self.options.cases, *patterns]
        times = self.environments.run(contestant.framework, "features.py", arguments, settings)
        return {case: time for case, time in times.items() if case != "peak_mb"}

    def time_features_in_cpp(self):
        with tempfile.TemporaryDirectory() as folder:
            cases = pathlib.Path(folder) / "cases.json"
            describe = self.environments.start(
                "eagerflow", "features.py", ["tf", self.options.cases, "--describe", folder]
            )
            cases.write_bytes(describe.communicate()[0])
            program = self.options.cpp_programs.resolve() / "features_benchmark"
            output = subprocess.check_output(
                [program, cases, "--benchmark_format=json"], cwd=folder
            )
        times = {}
        for run in json.loads(output)["benchmarks"]:
            if run["run_type"] == "iteration" and not run.get("error_occurred"):
                case = "/".join(run["name"].split("/")[:4])
                times[case] = min(times.get(case, math.inf), float(f"{run['real_time']:.3g}"))
        return times

    def with_features(self, measured):
        """The earlier figures stay only if `--cases` has left some out."""
        earlier = self.results.get("features", {})
        return earlier | {
            label: (earlier.get(label, {}) if self.options.cases else {}) | times
            for label, times in measured.items()
        }

    def features(self):
        python, cpp = self.time_features(EAGERFLOW), self.time_features_in_cpp()
        return self.with_features({EAGERFLOW.label: python, report.CPP: cpp})

    def peer_features(self):
        measured = {peer.label: self.time_features(peer) for peer in (TORCH, JAX)}
        measured[TF_GRAPH.label] = self.time_features(TF_GRAPH, "^(?!.*flipout_cnn)")
        measured[TF_GRAPH.label] |= self.time_features(TF_GRAPH, "flipout_cnn")
        return self.with_features(measured)

    def memory(self):
        return self.environments.run("eagerflow", "memory.py", [])

    def step_costs(self):
        return self.environments.run("eagerflow", "step_costs.py", [])

    def styles(self):
        run = functools.partial(self.environments.run, "eagerflow")
        convnet = self.options.cpp_programs / "convnet_benchmark"
        program = subprocess.Popen(convnet, stdout=subprocess.PIPE)
        results = {
            "C++": peers.finish(program),
            "`Sequential`": run("workloads_tf.py", ["convnet"]),
            "subclassed": run("styles.py", ["subclassed"]),
            "`tf.nn` ops under `tf.function`": run("styles.py", ["raw"]),
        }
        return {style: result["ms_per_step"] for style, result in results.items()}

    def machine(self):
        processor = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
        return {
            "processor": processor[1] if processor else os.uname().machine,
            "cores": len(os.sched_getaffinity(0)),
            **{name: self.environments.version(name) for name in ("tf", "torch", "jax")},
        }


def main():
    suites = [
        "training",
        "fixed_costs",
        "control_flow",
        "pipelines",
        "features",
        "peer_features",
        "memory",
        "scaled",
        "avx2",
        "shared_cores",
        "step_costs",
        "styles",
    ]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", default=ROOT / "build/peers", help="where the peers live")
    parser.add_argument("--cpp-programs", type=pathlib.Path, default=ROOT / "build/benchmarks")
    parser.add_argument("--suites", nargs="*", choices=suites, default=suites)
    parser.add_argument("--workloads", nargs="+", choices=report.TARGETS, default=report.TARGETS)
    parser.add_argument("--cases", default="", help="a pattern for the cases of features.ini")
    parser.add_argument("--rounds", type=int, default=3, help="runs beside the fastest peer")
    parser.add_argument("--slow-modes", action="store_true", help="also time TF XLA and TF eager")
    options = parser.parse_args()

    stored = ROOT / "benchmarks/results.json"
    results = json.loads(stored.read_text()) if stored.exists() else {}
    comparison = Comparison(options, results)
    for framework in ("tf", "torch", "jax"):
        comparison.environments.install(framework)
    for suite in ["machine", *options.suites]:
        some_workloads = options.workloads is not report.TARGETS
        part = suite.removeprefix("peer_")
        kept = results.get(part, {}) if some_workloads else {}
        results[part] = kept | getattr(comparison, suite)()
        stored.write_text(json.dumps(results, indent=1) + "\n")
    report.write(results, ROOT / "docs")


if __name__ == "__main__":
    main()
