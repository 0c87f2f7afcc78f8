"""executing_eagerly() is False in the three documented places and nowhere else."""

import tensorflow as tf

answers = []


class Witness(tf.keras.layers.Layer):
    def call(self, inputs):
        answers.append(tf.executing_eagerly())
        tf.print("eager:", tf.executing_eagerly())
        return inputs


start = tf.keras.layers.Input(shape=(1,))
model = tf.keras.Model(
    inputs=start, outputs=Witness(8)(start)
)  # old code passes `trainable` by position
model.summary()
model.compile(optimizer="adam", loss="mae")
loss = model.fit([5, 3, 1, 3], [1, 0, 1, 0], verbose=0).history[
    "loss"
]  # lists; no weights to train
assert loss == [2.5] and answers and all(answers), (loss, answers)


@tf.function
def inside():
    with tf.init_scope():
        lifted = tf.executing_eagerly()
    answers[:] = [tf.executing_eagerly(), lifted]


inside()
assert answers == [False, True]
tf.config.experimental_run_functions_eagerly(True)
inside()
assert answers == [True, True]
tf.config.run_functions_eagerly(False)
assert [bool(v) for v in tf.data.Dataset.range(1).map(lambda _: tf.executing_eagerly())] == [False]
tf.compat.v1.disable_eager_execution()
assert not tf.executing_eagerly()
