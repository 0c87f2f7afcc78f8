"""What TensorFlow keeps under `tf.experimental`."""
