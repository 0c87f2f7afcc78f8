"""Lambdas as Keras stores them. Loading one trusts the file as one trusts a program."""

import binascii
import marshal
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any


def dump(function: Any) -> dict[str, Any]:
    """The function's code, defaults and closure."""
    cells = function.__closure__
    return {
        "code": binascii.b2a_base64(marshal.dumps(function.__code__)).decode(),
        "defaults": function.__defaults__,
        "closure": tuple(cell.cell_contents for cell in cells) if cells else None,
    }


def load(description: Mapping[str, Any], names: Mapping[str, Any]) -> Callable[..., Any]:
    """The inverse of `dump`. It sees `names`, the main program's globals and the usual aliases."""
    import numpy as np

    import eagerflow as tf

    aliases = {"tf": tf, "keras": tf.keras, "K": tf.keras.backend, "np": np}
    return types.FunctionType(
        marshal.loads(binascii.a2b_base64(description["code"])),
        {**aliases, **vars(sys.modules["__main__"]), **names},
        argdefs=tuple(description.get("defaults") or ()),
        closure=tuple(map(types.CellType, description.get("closure") or ())),
    )
