"""A GRU learns a text one character at a time, and then goes on from a prompt."""

import tensorflow as tf
from tensorflow.keras import layers

TEXT = "a tensor flows through a layer, and a gradient flows back to mend its weights. " * 60
tf.keras.utils.set_random_seed(0)

vocabulary = sorted(set(TEXT))
to_ids = layers.StringLookup(vocabulary=vocabulary)
to_characters = layers.StringLookup(vocabulary=vocabulary, invert=True)
dataset = (
    tf.data.Dataset.from_tensor_slices(to_ids(tf.strings.unicode_split(TEXT, "UTF-8")))
    .batch(41, drop_remainder=True)
    .map(lambda ids: (ids[:-1], ids[1:]))
    .shuffle(200)
    .batch(16)
)


class CharacterModel(tf.keras.Model):
    def __init__(self, vocabulary_size):
        super().__init__()
        self.embedding = layers.Embedding(vocabulary_size, 16)
        self.gru = layers.GRU(64, return_sequences=True, return_state=True)
        self.dense = layers.Dense(vocabulary_size)

    def call(self, ids, state=None, return_state=False):
        outputs, state = self.gru(self.embedding(ids), initial_state=state)
        logits = self.dense(outputs)
        return (logits, state) if return_state else logits


model = CharacterModel(to_ids.vocabulary_size())
model.compile(
    tf.keras.optimizers.Adam(1e-2), tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
)
model.fit(dataset, epochs=20, verbose=0)

written = ["a tensor"]
ids, state = to_ids([list(written[0])]), None
for _ in range(70):
    logits, state = model(ids, state=state, return_state=True)
    ids = tf.random.categorical(logits[:, -1] / 0.2, num_samples=1)
    written.append(to_characters(ids)[0, 0])
print(tf.strings.join(written).numpy().decode())
