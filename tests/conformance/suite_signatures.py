"""The argument names, order and defaults of every public function, class and method.

Keywords of either Keras version must be taken. Their order and defaults are those of Keras 3.
"""

import enum
import inspect

import api_names
import numpy as np
from observation import Raised, attempt, plain

api_names.ROOTS.update(tf="tensorflow", tfp="tensorflow_probability")

Parameter = inspect.Parameter
REQUIRED = "(required)"
SYNONYMS = {
    ("activation", "linear"): None,
    ("initializer", "uniform"): "randomuniform",
    ("fn", "default"): "function",
}


def names():
    public = {name: value for name, value in api_names.public_names().items() if callable(value)}
    classes = {value for value in public.values() if inspect.isclass(value)}
    seen = set()
    for name in sorted(public, key=lambda name: preference(name, public[name])):
        value = public[name]
        # One function may stand for several of TensorFlow's, which have other signatures.
        identity = value if inspect.isclass(value) else name.replace(".keras", "")
        if identity in seen or isinstance(value, enum.EnumMeta):
            continue
        seen.add(identity)
        yield name
        if inspect.isclass(value):
            yield from (f"{name}.{method}" for method in methods_of(value, classes))


def preference(name, value):
    """Sorts the usual name of a class before its others."""
    is_alias = not name.endswith(f".{getattr(value, '__name__', '')}")
    return ".compat." in name, is_alias, ".keras." not in name, name.count("."), name


def methods_of(kind, public_classes):
    """The methods that a class does not have from another public class."""
    inherited = {
        above for base in kind.__mro__[1:] if base in public_classes for above in base.__mro__
    }
    own = [base for base in kind.__mro__ if base not in inherited and api_names.is_own(base)]
    found = {name for base in own for name in vars(base) if not name.startswith("_")}
    return sorted(name for name in found if inspect.isroutine(getattr(kind, name)))


def described(default):
    """A default, such that equal ones compare equal across frameworks."""
    if default is Parameter.empty:
        return REQUIRED
    if isinstance(default, enum.Enum):
        return described(default.value)
    if isinstance(default, float | np.floating):
        return float(f"{default:.6g}")
    if isinstance(default, list | tuple):
        return [described(item) for item in default]
    if hasattr(default, "get_config"):
        return f"<{type(default).__name__}>"
    return "<function>" if callable(default) else plain(default)


def meaning(keyword, default):
    """Makes spellings of one default equal: "he_normal" and HeNormal(), or 1 and (1, 1)."""
    if isinstance(default, list) and len({repr(item) for item in default}) == 1:
        return meaning(keyword, default[0])
    if isinstance(default, str):
        default = default.strip("<>").replace("_", "").lower()
        return SYNONYMS.get((keyword.rpartition("_")[2], default), default)
    return default


def takes(name, ours, keyword):
    if ours["any keyword"] or keyword in ours["defaults"] or keyword in ours["other keywords"]:
        return True
    value = api_names.resolve(name)
    # A class with options may take further keywords in its __init__.
    if not hasattr(value, "_option_names"):
        return False
    return f"has no argument {keyword!r}" not in str(attempt(lambda: value(**{keyword: None})))


def observe(name):
    try:
        value = api_names.resolve(name)
    except AttributeError:
        if inspect.ismodule(api_names.resolve(name.rpartition(".")[0])):
            raise
        return None  # a method that only the other Keras, or only Eagerflow, has
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    other_keywords = [
        *getattr(value, "_option_aliases", ()),
        *getattr(value, "_unimplemented_options", ()),
    ]
    return {
        "positional": [p.name for p in named if p.kind != p.KEYWORD_ONLY],
        "defaults": {p.name: described(p.default) for p in named},
        "other keywords": other_keywords,
        "any positional": any(p.kind == p.VAR_POSITIONAL for p in parameters),
        "any keyword": any(p.kind == p.VAR_KEYWORD for p in parameters),
    }


def compare(name, ours, theirs):
    if isinstance(ours, Raised):
        yield "", f"has no signature: {ours}"
        return
    theirs = [each for each in theirs if isinstance(each, dict)]
    if not theirs:
        return
    expected = theirs[0]
    for keyword in dict.fromkeys(keyword for each in theirs for keyword in each["defaults"]):
        if not takes(name, ours, keyword):
            yield f" / {keyword}", "is not taken"
    for position, keyword in enumerate(expected["positional"]):
        actual = ours["positional"][position : position + 1]
        if actual == [keyword]:
            continue
        if actual:
            yield f" / {keyword}", f"should be at position {position}, which has {actual[0]}"
        elif not ours["any positional"] and takes(name, ours, keyword):
            yield f" / {keyword}", "is taken only as a keyword"
        break
    for keyword, default in expected["defaults"].items():
        actual = ours["defaults"].get(keyword, default)
        if default != REQUIRED and meaning(keyword, actual) != meaning(keyword, default):
            yield f" / {keyword}", f"defaults to {actual!r}, expected {default!r}"
