"""A config without what depends on the process or on the framework's own layout."""

import re

import numpy as np

BOOKKEEPING = ("module", "registered_name", "shared_object_id", "build_config")


def config_of(instance):
    return cleaned(instance.get_config())


def cleaned(value):
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return [cleaned(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("class_name") == "DTypePolicy":
        return value["config"]["name"]
    config = {key: cleaned(item) for key, item in value.items() if key not in BOOKKEEPING}
    if isinstance(config.get("name"), str):
        config["name"] = re.sub(r"_\d+$", "", config["name"])
    return config
