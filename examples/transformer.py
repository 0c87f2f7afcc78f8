"""A transformer that takes raw sentences, and tells whether the cat or the dog comes first."""

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

LENGTH, WIDTH = 10, 32
keras.utils.set_random_seed(0)


def sentence():
    words = np.random.choice(["the", "a", "saw", "chased", "old", "and"], np.random.randint(1, 9))
    return " ".join(np.random.permutation([*words, "cat", "dog"])).capitalize() + "."


texts = [sentence() for _ in range(2500)]
labels = np.array([text.lower().index("cat") < text.lower().index("dog") for text in texts], int)
vectorize = layers.TextVectorization(output_sequence_length=LENGTH)
vectorize.adapt(texts)


class PositionalEmbedding(layers.Layer):
    def __init__(self, vocabulary_size):
        super().__init__()
        self.tokens = layers.Embedding(vocabulary_size, WIDTH)
        self.positions = layers.Embedding(LENGTH, WIDTH)

    def call(self, ids):
        return self.tokens(ids) + self.positions(tf.range(tf.shape(ids)[-1]))

    def compute_mask(self, ids, mask=None):
        return ids != 0


class EncoderBlock(layers.Layer):
    def __init__(self):
        super().__init__()
        self.supports_masking = True
        self.attention = layers.MultiHeadAttention(num_heads=4, key_dim=WIDTH // 4)
        self.feed_forward = keras.Sequential([layers.Dense(64, "gelu"), layers.Dense(WIDTH)])
        self.norms = [layers.LayerNormalization(), layers.LayerNormalization()]
        self.dropout = layers.Dropout(0.1)

    def call(self, x):
        x = self.norms[0](x + self.dropout(self.attention(x, x)))
        return self.norms[1](x + self.feed_forward(x))


inputs = keras.Input((), dtype="string")
x = EncoderBlock()(PositionalEmbedding(vectorize.vocabulary_size())(vectorize(inputs)))
model = keras.Model(inputs, layers.Dense(1, "sigmoid")(layers.GlobalAveragePooling1D()(x)))
model.compile(keras.optimizers.AdamW(3e-3), "binary_crossentropy", metrics=["accuracy"])

data = tf.data.Dataset.from_tensor_slices((texts, labels))
model.fit(data.skip(500).shuffle(2000).batch(32), epochs=5, verbose=2)
print(f"accuracy: {model.evaluate(data.take(500).batch(100), verbose=0)[1]:.0%}")
