"""The progress bar in a real Jupyter kernel."""

import re

from processes import run_python

# The kernel runs in a process of its own, since it takes over standard output.
SESSION = '''
import sys
from ipykernel.inprocess import InProcessKernelManager

manager = InProcessKernelManager()
manager.start_kernel()
client = manager.client()
client.start_channels()
client.execute("""
import time
import numpy as np
import eagerflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
slow = tf.keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: time.sleep(0.15))
history = model.fit(np.ones((3, 1)), np.ones(3), batch_size=1, callbacks=[slow])
""")
for message in client.iopub_channel.get_msgs():
    assert message["msg_type"] != "error", message["content"]
    if message["msg_type"] == "stream":
        sys.__stdout__.write(ascii(message["content"]["text"])[1:-1])
'''


def test_the_bar_is_redrawn_in_place_without_escape_codes(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown = run_python("-c", SESSION).stdout.encode().decode("unicode_escape")
    *earlier, last = shown.split("\r")[1:]
    assert earlier and all("\n" not in line for line in earlier) and "\x1b" not in shown
    assert re.fullmatch(r"3/3 ━{20} \d+s - \S+/step - loss: \S+ *\n", last)
