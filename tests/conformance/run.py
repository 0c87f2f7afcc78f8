"""Compares Eagerflow with real TensorFlow, under Keras 3 and under tf-keras.

    python tests/conformance/run.py [--peers FOLDER] [--cache FOLDER] [SUITE[:REGEX] ...]

Each `suite_NAME.py` beside this file imports `tensorflow`, which is the real one in an oracle's
process and Eagerflow in this one. It defines:

    CASES = {name: function}    or `names()`, which only Eagerflow runs, and `observe(name)`
    ORACLES = ("keras3",)       optional: both Keras versions by default
    TOLERANCE = 1e-3            optional: for float32, relative and absolute
    def sources(name): ...      optional: other files that the case depends on, for the cache
    def compare(name, ours, theirs): ...    optional: yields as `comparison.compare` does

A case returns seeded results: tensors, arrays and Python values, in any lists and dicts. What is
meant to differ is listed in differences.py.
"""

import argparse
import hashlib
import pathlib
import pickle
import re
import subprocess
import sys

import comparison
import differences
import observation
import peers

import eagerflow

ORACLES = {"keras3": {}, "keras2": {"TF_USE_LEGACY_KERAS": "1"}}
# oneDNN's kernels give other errors and other roundings from one processor to the next.
ORACLE_SETTINGS = {"TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": ""}


def selected_cases(selections):
    """The (suite, case) pairs that arguments such as "ops:conv" stand for."""
    every = [path.stem.removeprefix("suite_") for path in observation.FOLDER.glob("suite_*.py")]
    for selection in selections or sorted(every):
        suite, _, pattern = selection.partition(":")
        if suite not in every:
            sys.exit(f"There is no suite {suite!r}. The suites are: {', '.join(sorted(every))}.")
        module = observation.load_suite(suite)
        names = module.names() if hasattr(module, "names") else module.CASES
        yield from ((suite, name) for name in names if re.search(pattern, name))


def oracles_of(suite):
    return getattr(observation.load_suite(suite), "ORACLES", tuple(ORACLES))


class Cache:
    """An oracle's results, each in a file named by all that it depends on."""

    def __init__(self, folder, oracle):
        self.folder, self.oracle = pathlib.Path(folder).resolve(), oracle
        self.folder.mkdir(parents=True, exist_ok=True)
        self.paths = {}

    def path(self, suite, name):
        module = observation.load_suite(suite)
        others = module.sources(name) if hasattr(module, "sources") else []
        digest = hashlib.sha256(repr((name, peers.PIP_PACKAGES["tf"])).encode())
        for file in (module.__file__, observation.__file__, *others):
            digest.update(pathlib.Path(file).read_bytes())
        return self.folder / f"{self.oracle}-{suite}-{digest.hexdigest()[:20]}.pickle"

    def fill(self, cases, environments):
        self.paths = {
            case: self.path(*case) for case in cases if self.oracle in oracles_of(case[0])
        }
        missing = [(*case, path) for case, path in self.paths.items() if not path.exists()]
        if not missing:
            return
        print(f"Running {len(missing)} cases on {self.oracle}", flush=True)
        environments.install("tf")
        subprocess.run(
            [environments.python("tf"), observation.__file__],
            input=pickle.dumps(missing),
            env=environments.variables("tf") | ORACLE_SETTINGS | ORACLES[self.oracle],
            check=True,
        )

    def read(self, suite, name):
        return pickle.loads(self.paths[suite, name].read_bytes())


class Tally:
    def __init__(self, verbose):
        self.verbose = verbose
        self.counts = {}
        self.used = set()

    def add(self, suite, name, ours, theirs):
        module = observation.load_suite(suite)
        if all(isinstance(result, observation.Raised) for result in theirs):
            findings = [("", f"no oracle runs this: {theirs[0]}")]
        elif hasattr(module, "compare"):
            findings = list(module.compare(name, ours, theirs))
        else:
            findings = list(comparison.compare(ours, theirs, getattr(module, "TOLERANCE", None)))
        outcome = "agree"
        for place, finding in findings:
            line = f"{suite}: {name}{place}: {finding}"
            difference = differences.find(line)
            self.used.add(difference)
            if difference is None:
                outcome = "FAIL"
            elif outcome == "agree":
                outcome = "differ as listed"
            if difference is None or self.verbose:
                print("FAIL" if difference is None else "listed", line, flush=True)
        counts = self.counts.setdefault(suite, {"agree": 0, "differ as listed": 0, "FAIL": 0})
        counts[outcome] += 1

    def report(self):
        for suite, counts in self.counts.items():
            print(f"{suite:12}", ", ".join(f"{n} {outcome}" for outcome, n in counts.items()))
        return sum(counts["FAIL"] for counts in self.counts.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("selections", nargs="*", metavar="SUITE[:REGEX]")
    parser.add_argument("--peers", default=observation.ROOT / "build/peers")
    parser.add_argument("--cache", default=observation.ROOT / "build/conformance")
    parser.add_argument("--verbose", action="store_true", help="show listed differences too")
    options = parser.parse_args()

    eagerflow.install_as_tensorflow()
    cases = list(selected_cases(options.selections))
    if not cases:
        sys.exit("No case matches.")
    caches = {oracle: Cache(options.cache, oracle) for oracle in ORACLES}
    for cache in caches.values():
        cache.fill(cases, peers.Environments(options.peers))

    tally = Tally(options.verbose)
    for suite, name in cases:
        theirs = [caches[oracle].read(suite, name) for oracle in oracles_of(suite)]
        tally.add(suite, name, observation.observe(suite, name), theirs)
    failures = tally.report()
    if not options.selections:
        for difference in differences.DIFFERENCES:
            if difference not in tally.used:
                print(f"No longer differs: {difference.pattern}")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
