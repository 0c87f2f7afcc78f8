"""Modules and their functions as files, which run without the code that made them."""

from eagerflow.saved_model._load import contains_saved_model, load
from eagerflow.saved_model._save import DEFAULT_SERVING_SIGNATURE_DEF_KEY, SERVING, save

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "contains_saved_model", "load", "save"]
