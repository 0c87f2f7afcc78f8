"""Stands for `keras` in a child process."""

from _eagerflow_alias import redirect

redirect(__name__)
