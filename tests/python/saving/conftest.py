import numpy as np
import pytest

import eagerflow as tf


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.keras.utils.set_random_seed(0)


@pytest.fixture
def same_weights():
    def check(a, b):
        a, b = (x if isinstance(x, list) else x.get_weights() for x in (a, b))
        assert len(a) == len(b) > 0
        for left, right in zip(a, b, strict=True):
            np.testing.assert_array_equal(left, right)

    return check
