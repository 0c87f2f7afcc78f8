"""A training step of convnet on the ranks of this job, in microseconds, as one JSON line.

Run it with `-n 1` and with `-n 2`: the global batch stays the same, so the ratio is the speed-up.

    EAGERFLOW_NUM_THREADS=1 mpiexec -bind-to core -n 2 eagerflow run scaling.py [STEPS]
"""

import json
import sys
import timeit

import tensorflow as tf
from workloads_tf import WORKLOADS

strategy = tf.distribute.MultiWorkerMirroredStrategy()
build, batch, steps = WORKLOADS["convnet"]
steps = int(sys.argv[1]) if len(sys.argv) > 1 else steps
tf.random.set_seed(0)
with strategy.scope():
    model, x, y, options = build(batch * steps)
    model.compile(optimizer="adam", **options)
seconds = timeit.repeat(lambda: model.fit(x, y, batch_size=batch, verbose=0), number=1, repeat=10)
if strategy.extended.should_checkpoint:
    name = f"convnet on {strategy.num_replicas_in_sync} ranks"
    print(json.dumps({name: round(min(seconds) / steps * 1e6)}))
