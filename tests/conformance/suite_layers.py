"""Every row of the layer table: outputs, masks, gradients, the order of weights and the config."""

import tensorflow as tf
from configs import config_of
from layers import layer_table
from observation import attempt

ROWS = {row.id: row for row in layer_table.ROWS}


def names():
    return ROWS


def sources(name):
    return [layer_table.__file__, config_of.__code__.co_filename]


def train_once(layer, row):
    inputs = row.inputs(tf)
    reals = [x for x in tf.nest.flatten(inputs) if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(reals)
        output = row.call(layer, inputs, training=not row.random)
        terms = [y for y in tf.nest.flatten(output) if y.dtype.is_floating]
        loss = sum(tf.reduce_sum(y * layer_table.wave(tuple(y.shape), 0)) for y in terms)
        loss += sum(layer.losses)
    sources = [*reals, *layer.trainable_weights]
    return {
        "output": output,
        "mask": getattr(output, "_keras_mask", None),
        "losses": sum(layer.losses),
        "gradients": attempt(lambda: tape.gradient(loss, sources, unconnected_gradients="zero")),
    }


def observe(name):
    row = ROWS[name]
    layer = row.make(tf.keras)
    row.call(layer, row.inputs(tf))
    layer_table.fill_weights(layer)
    return {
        "training": attempt(train_once, layer, row),
        "inference": row.call(layer, row.inputs(tf)),
        "weights": layer.get_weights(),
        "weight names": [weight.name for weight in layer.weights],
        "trainable": len(layer.trainable_weights),
        "config": attempt(config_of, layer),
    }
