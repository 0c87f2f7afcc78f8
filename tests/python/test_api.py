"""The names that programs use exist, under each of TensorFlow's namespaces."""

import api_names
import pytest
import write_api_page

NOT_YET_IMPLEMENTED = """
    tf.compat.v1.summary.FileWriter tf.config.LogicalDeviceConfiguration
    tf.config.experimental.VirtualDeviceConfiguration
    tf.config.experimental.set_virtual_device_configuration
    tf.config.set_logical_device_configuration tf.debugging.set_log_device_placement
    tf.distribute.MirroredStrategy tf.distribute.MultiWorkerMirroredStrategy
    tf.distribute.ReduceOp.SUM tf.distribute.get_strategy tf.image.decode_image tf.image.decode_jpeg
    tf.image.decode_png tf.keras.backend.cast tf.keras.backend.clip tf.keras.backend.exp
    tf.keras.backend.flatten tf.keras.backend.int_shape tf.keras.backend.log tf.keras.backend.mean
    tf.keras.backend.random_normal tf.keras.backend.shape tf.keras.backend.square
    tf.keras.backend.sum tf.keras.backend.transpose tf.keras.callbacks.TensorBoard
    tf.keras.ops.arange tf.keras.ops.argmax tf.keras.ops.array tf.keras.ops.broadcast_to
    tf.keras.ops.cast tf.keras.ops.clip tf.keras.ops.concatenate tf.keras.ops.convert_to_numpy
    tf.keras.ops.convert_to_tensor tf.keras.ops.cos tf.keras.ops.cumsum tf.keras.ops.divide
    tf.keras.ops.einsum tf.keras.ops.exp tf.keras.ops.expand_dims tf.keras.ops.eye tf.keras.ops.gelu
    tf.keras.ops.image.extract_patches tf.keras.ops.image.resize tf.keras.ops.linspace
    tf.keras.ops.log tf.keras.ops.matmul tf.keras.ops.max tf.keras.ops.maximum tf.keras.ops.mean
    tf.keras.ops.minimum tf.keras.ops.not_equal tf.keras.ops.one_hot tf.keras.ops.ones
    tf.keras.ops.ones_like tf.keras.ops.relu tf.keras.ops.reshape tf.keras.ops.shape
    tf.keras.ops.sigmoid tf.keras.ops.sin tf.keras.ops.slice tf.keras.ops.softmax tf.keras.ops.split
    tf.keras.ops.sqrt tf.keras.ops.square tf.keras.ops.squeeze tf.keras.ops.stack tf.keras.ops.sum
    tf.keras.ops.take tf.keras.ops.tensordot tf.keras.ops.tile tf.keras.ops.top_k
    tf.keras.ops.transpose tf.keras.ops.where tf.keras.ops.zeros tf.keras.ops.zeros_like
    tf.keras.random.SeedGenerator tf.keras.random.dropout tf.keras.random.normal
    tf.keras.random.uniform tf.linalg.eigh tf.linalg.solve tf.linalg.svd tf.nn.compute_average_loss
    tf.nn.nce_loss tf.nn.scale_regularization_loss tf.norm tf.saved_model.load tf.saved_model.save
    tf.summary.create_file_writer tf.summary.histogram tf.summary.image tf.summary.scalar
    tf.summary.trace_export tf.summary.trace_on
"""


def test_every_name_in_scope_resolves():
    wanted = [use.name for use in api_names.usage() if use.scope == "now"]
    missing = {name for name in wanted if not api_names.is_implemented(name)}
    assert not missing - set(NOT_YET_IMPLEMENTED.split())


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
