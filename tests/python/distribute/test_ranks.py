"""Several ranks, on this machine's shared memory, against one process."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eagerflow as tf

PROGRAMS = Path(__file__).with_name("programs.py")
LAUNCHER = Path(__file__).parents[3] / "scripts/launch_locally.sh"
programs = runpy.run_path(str(PROGRAMS))


def launch(ranks, program, folder):
    command = [LAUNCHER, ranks, sys.executable, "-m", "eagerflow", "run", PROGRAMS, program, folder]
    environment = {**os.environ, "PYTHONPATH": str(Path(tf.__file__).parents[1])}
    environment.pop("EAGERFLOW_NUM_THREADS", None)
    result = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True
    )
    assert result.returncode not in (124, 137), "the job hung"
    return result


def written_by(rank, folder):
    return json.loads((folder / f"{rank}.json").read_text())


def assert_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module", params=[2, 3])
def job(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    result = launch(request.param, "train", folder)
    assert result.returncode == 0, result.stderr
    return result, folder, [written_by(rank, folder) for rank in range(request.param)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", programs["CASES"], ids=lambda case: case.__name__)
def test_ranks_train_as_one_process_does(job, case):
    chief, *others = [results[case.__name__] for results in job[2]]
    assert_close(chief, programs["results_of"](case, tf.distribute.MultiWorkerMirroredStrategy()))
    assert all(results == chief for results in others)


def test_ranks_have_their_own_noise_but_one_model(job):
    chief, *others = job[2]
    assert all(np.isfinite(value).all() for value in chief["noisy"])
    assert np.any(chief["noisy"][4]), "the moving mean has moved"
    for results in others:
        assert results["noisy"] == chief["noisy"]
        assert results["noise"] != chief["noise"]


def test_only_the_chief_prints_and_saves(job):
    result, folder, _ = job
    assert result.stdout.count("Epoch 2/2") == 1
    assert result.stderr.count("treated as logits") == 1
    assert result.stderr.count("data differs") == 1
    saved = {path.name for path in folder.iterdir() if path.suffix != ".json"}
    assert saved == {"board0", "log0.csv", "saved0.weights.h5"}


def test_ranks_divide_the_cores(job):
    threads = [results["threads"] for results in job[2]]
    assert min(threads) >= 1
    assert sum(threads) <= max(len(threads), os.cpu_count())


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("raises", "a fault of rank 1"),
        ("raises_at_once", "a fault of rank 1"),
        ("leaves", "ends the job|has exited"),
    ],
)
def test_a_rank_that_fails_or_leaves_ends_the_job(program, message, tmp_path):
    result = launch(2, program, tmp_path)
    assert result.returncode != 0
    assert re.search(message, result.stderr)


def test_a_killed_job_resumes_from_its_backup(tmp_path):
    assert launch(2, "killed", tmp_path).returncode != 0
    assert launch(2, "backed_up", tmp_path).returncode == 0
    resumed = written_by(1, tmp_path)
    assert not list((tmp_path / "backup").glob("*"))
    programs["backed_up"](tf.distribute.MultiWorkerMirroredStrategy(), tmp_path)
    unbroken = written_by(0, tmp_path)
    assert_close(resumed, [*unbroken[:4], *(series[2:] for series in unbroken[4:])])
