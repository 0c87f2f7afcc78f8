"""Writes docs/api.md, which lists the names that are implemented and those that are not."""

import collections
import pathlib
import textwrap

import api_names

PAGE = pathlib.Path(__file__).resolve().parents[1] / "docs/api.md"

INTRODUCTION = """\
# API coverage

`make api-page` writes this page from the package and from `scripts/api_usage.tsv`, which counts the
names that 802 public programs use (tutorials, books and courses in 22 repositories). Of the {used}
names there, {implemented} are implemented. They make up {share:.1%} of the uses.

A name that is not implemented raises an `AttributeError`. `tf.compat.v1` and
`tf.compat.v2` have every name below. `tf` also stands for `import eagerflow as tf`, `tf.keras` for
`keras` and `tf_keras`, and `tfp` for `tensorflow_probability`.
[Conformance](development.md#conformance) describes how the names are checked against TensorFlow.
"""


def by_namespace(names):
    groups = collections.defaultdict(list)
    for name in sorted(names, key=lambda name: (name.lower(), name)):
        namespace, _, last = name.rpartition(".")
        groups[namespace].append(last)
    return sorted(groups.items())


def listing(names):
    paragraphs = (
        f"**{namespace}**: " + ", ".join(f"`{name}`" for name in members)
        for namespace, members in by_namespace(names)
    )
    return "\n\n".join(textwrap.fill(text, 100, break_long_words=False) for text in paragraphs)


def page():
    usage = api_names.usage()
    present = [use for use in usage if api_names.is_implemented(use.name)]
    introduction = INTRODUCTION.format(
        used=len(usage),
        implemented=len(present),
        share=sum(use.programs for use in present) / sum(use.programs for use in usage),
    )
    missing = {use.name for use in usage} - {use.name for use in present}
    # The methods of datasets are how programs use them, so they count as names.
    dataset = api_names.resolve("tf.data.Dataset")
    methods = [f"tf.data.Dataset.{name}" for name in dir(dataset) if not name.startswith("_")]
    return (
        f"{introduction}\n## Not implemented\n\n"
        f"These are the missing names that any of the programs uses.\n\n{listing(missing)}\n\n"
        f"## Implemented\n\n{listing([*api_names.public_names(), *methods])}\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page())
