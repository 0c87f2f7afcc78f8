import collections

import pytest

import eagerflow as tf

Point = collections.namedtuple("Point", "x y")


def test_flatten_sorts_keys_and_keeps_leaves_whole():
    assert tf.nest.flatten({"b": 1, "a": (2, [None, "text"])}) == [2, None, "text", 1]
    assert tf.nest.flatten({1, 2}) == [{1, 2}]
    assert tf.nest.is_nested({}.values()) and not tf.nest.is_nested(tf.constant([1]))


def test_containers_are_rebuilt_as_they_were():
    counts = collections.defaultdict(list, b=1, a=2)
    structure = [Point(1, ()), collections.OrderedDict(b=3, a=4), counts]
    packed = tf.nest.pack_sequence_as(structure, list("vwxyz"))
    assert packed == [Point("v", ()), {"b": "x", "a": "w"}, {"b": "z", "a": "y"}]
    assert [type(item) for item in packed] == [type(item) for item in structure]
    assert list(packed[1]) == ["b", "a"] and packed[2].default_factory is list
    assert counts == {"b": 1, "a": 2}


def test_map_structure_pairs_leaves_by_key():
    result = tf.nest.map_structure(lambda a, b: a - b, {"p": 5, "q": [7]}, {"q": [1], "p": 2})
    assert result == {"p": 3, "q": [6]}
    assert tf.nest.map_structure(max, [1], (2,), check_types=False) == [2]


@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        ([1], (1,), TypeError),
        (Point(1, 2), collections.namedtuple("Other", "x y")(1, 2), TypeError),
        ([1], [1, 2], ValueError),
        ([[1]], [1], ValueError),
        ({"a": 1}, {"b": 1}, ValueError),
    ],
)
def test_different_structures(first, second, error):
    with pytest.raises(error):
        tf.nest.assert_same_structure(first, second)


def test_packing_needs_one_value_for_each_leaf():
    with pytest.raises(ValueError):
        tf.nest.pack_sequence_as([1, 2], [1])
