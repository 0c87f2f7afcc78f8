"""Functions, graphs, control flow and sessions, under TensorFlow's signatures."""
