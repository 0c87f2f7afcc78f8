"""A subclassed CNN reads and iterates tensors in call(), with and without run_eagerly."""

import numpy as np
import tensorflow as tf

L = tf.keras.layers


class Faces(tf.keras.Model):
    def __init__(self, classes=7):
        super().__init__()
        self.conv = L.Conv2D(
            8, (5, 5), padding="same", strides=(2, 2), kernel_initializer="he_normal"
        )
        self.norm, self.pool = L.BatchNormalization(), L.MaxPooling2D((2, 2))
        self.flat, self.drop, self.head = L.Flatten(), L.Dropout(0.45), L.Dense(classes)

    def call(self, inputs, training=None, mask=None):
        x = self.flat(self.pool(self.norm(tf.nn.leaky_relu(self.conv(inputs)))))
        seen.append(
            (tf.executing_eagerly(), x.numpy().shape[0], sum(len(image) == 48 for image in inputs))
        )
        with tf.device("/cpu:0"):
            return tf.nn.softmax(self.head(self.drop(x)))


x = np.random.rand(100, 48, 48, 1)
y = tf.keras.utils.to_categorical(np.arange(100) % 7)
for how in ("argument", "attribute", "default"):
    seen, model = [], Faces()
    extra = {"run_eagerly": True} if how == "argument" else {}
    model.compile(
        optimizer=tf.optimizers.Adam(8e-5),
        loss="categorical_crossentropy",
        metrics=["accuracy"],
        **extra,
    )
    if how == "attribute":
        model.run_eagerly = True
    model._set_inputs(tf.zeros((1, 48, 48, 1)))  # builds the model from one sample
    seen.clear()
    history = model.fit(x, y, batch_size=50, epochs=2, validation_data=(x, y), verbose=0).history
    assert seen == [(True, 50, 50)] * 8, (how, seen)
    assert sorted(history) == ["accuracy", "loss", "val_accuracy", "val_loss"]
    assert np.isclose(model.evaluate(x, y, 50, verbose=0)[0], history["val_loss"][-1], rtol=1e-4)
