"""Random ops have no reference values."""

import eagerflow as tf

ROWS = []
TESTED_ELSEWHERE = {
    f"random.{name}": "test_random.py"
    for name in tf.random.__all__
    if name != "Generator" and not name.endswith("candidate_sampler")
}
