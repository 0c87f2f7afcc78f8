"""Describes the cases of features.ini for features.cpp, so that sizes and options exist once."""

import re

import features
import features_tf
import tensorflow as tf


class Classes:
    """Stands in for a module of classes: calling one gives its name and its options."""

    def __getattr__(self, name):
        if name == "layers":
            return self
        return lambda **options: {"class": name, "options": options}


def stored(x, path):
    if not path.exists():
        path.write_bytes(tf.io.serialize_tensor(x).numpy())
    return {"file": str(path), "dtype": x.dtype.name}


def describe(case, scope, folder):
    def inputs(names):
        """Tensors that are derived are stored too. For other objects, what they are made of is."""
        found = {}
        for name in names:
            if isinstance(scope[name], tf.Tensor):
                found[name] = stored(scope[name], folder / f"{name}-{scope.size}-{scope.dtype}")
            elif name in features.TABLE["derived"]:
                recipe = features.column(features.TABLE["derived"][name], 0)
                found |= inputs(features.inputs_of(recipe))
        return found

    def names_of(operand):
        if isinstance(operand, list):
            return [names_of(item) for item in operand]
        return next(name for name in scope if scope[name] is operand)

    description = {"driver": case.driver, "inputs": inputs(features.inputs_of(case.expression))}
    if case.driver in ("inference", "training"):
        model, x, y, _ = features_tf.workload(*scope.evaluate(case.expression))
        path = folder / re.sub(r"\W", "-", case.key)
        description["model"] = features_tf.exported(model, x, str(path), case.driver == "training")
        description["inputs"] = {
            "x": stored(x, path.with_suffix(".x")),
            "y": stored(y, path.with_suffix(".y")),
        }
    elif case.driver not in ("op", "compiled"):
        modules = dict.fromkeys(["layers", "losses", "metrics", "optimizers", "tfp"], Classes())
        made, *operands = scope.evaluate(case.expression, **modules)
        description |= {"object": made, "operands": names_of(operands)}
    return description
