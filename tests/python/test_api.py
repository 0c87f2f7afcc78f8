"""The names that programs use exist, under each of TensorFlow's namespaces."""

import api_names
import pytest
import write_api_page


def test_every_name_in_scope_resolves():
    wanted = [use.name for use in api_names.usage() if use.scope == "now"]
    missing = {name for name in wanted if not api_names.is_implemented(name)}
    assert not missing


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_compat_has_every_name(version):
    names = [name for name in api_names.public_names() if name.startswith("tf.")]
    spelt = [f"tf.compat.{version}{name[2:]}" for name in names if ".compat." not in name]
    assert not [name for name in spelt if not api_names.is_implemented(name)]


def test_a_missing_name_says_so_in_every_namespace():
    for namespace, _ in write_api_page.by_namespace(api_names.public_names()):
        with pytest.raises(AttributeError, match="Eagerflow does not implement it"):
            api_names.resolve(f"{namespace}.no_such_name")


def test_the_page_sorts_names_by_whether_they_exist():
    missing, implemented = write_api_page.page().split("## Implemented")
    assert "`MobileNetV2`" in missing and "`MobileNetV2`" not in implemented
    for name in ("Conv2D", "DenseFlipout", "Session", "from_tensor_slices"):
        assert f"`{name}`" in implemented and f"`{name}`" not in missing
