"""Stands for `tensorflow` in a child process."""

from _eagerflow_alias import redirect

redirect(__name__)
