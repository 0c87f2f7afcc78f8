"""A forked child can compute."""

import multiprocessing as mp

import tensorflow as tf


def work():
    assert float(tf.matmul(tf.ones((400, 400)), tf.ones((400, 400)))[0, 0]) == 400


work()
child = mp.get_context("fork").Process(target=work)
child.start()
child.join(10)
code = child.exitcode
child.kill()
assert code == 0
