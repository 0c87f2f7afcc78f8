"""The names that programs use exist, under each of TensorFlow's namespaces."""

import api_names
import pytest
import write_api_page

NOT_YET_IMPLEMENTED = """
    tf.SparseTensor tf.compat.v1.io.gfile.exists tf.compat.v1.io.gfile.makedirs
    tf.compat.v1.summary.FileWriter tf.config.LogicalDeviceConfiguration
    tf.config.experimental.VirtualDeviceConfiguration
    tf.config.experimental.set_virtual_device_configuration
    tf.config.set_logical_device_configuration tf.data.Dataset.list_files tf.data.TFRecordDataset
    tf.data.TextLineDataset tf.data.experimental.CsvDataset tf.data.experimental.make_csv_dataset
    tf.debugging.set_log_device_placement tf.distribute.MirroredStrategy
    tf.distribute.MultiWorkerMirroredStrategy tf.distribute.ReduceOp.SUM tf.distribute.get_strategy
    tf.image.ResizeMethod.NEAREST_NEIGHBOR tf.image.adjust_brightness tf.image.adjust_contrast
    tf.image.adjust_saturation tf.image.central_crop tf.image.convert_image_dtype
    tf.image.crop_to_bounding_box tf.image.decode_image tf.image.decode_jpeg tf.image.decode_png
    tf.image.extract_patches tf.image.flip_left_right tf.image.pad_to_bounding_box tf.image.psnr
    tf.image.random_crop tf.image.random_flip_left_right tf.image.resize tf.image.resize_with_pad
    tf.image.rgb_to_grayscale tf.image.rot90 tf.image.sample_distorted_bounding_box
    tf.io.FixedLenFeature tf.io.TFRecordWriter tf.io.VarLenFeature tf.io.decode_csv
    tf.io.decode_jpeg tf.io.decode_png tf.io.decode_raw tf.io.gfile.GFile tf.io.gfile.exists
    tf.io.gfile.makedirs tf.io.gfile.rmtree tf.io.parse_example tf.io.parse_single_example
    tf.io.read_file tf.keras.backend.cast tf.keras.backend.clip tf.keras.backend.exp
    tf.keras.backend.flatten tf.keras.backend.int_shape tf.keras.backend.log tf.keras.backend.mean
    tf.keras.backend.random_normal tf.keras.backend.shape tf.keras.backend.square
    tf.keras.backend.sum tf.keras.backend.transpose tf.keras.callbacks.BackupAndRestore
    tf.keras.callbacks.ModelCheckpoint tf.keras.callbacks.TensorBoard
    tf.keras.layers.CategoryEncoding tf.keras.layers.CenterCrop tf.keras.layers.IntegerLookup
    tf.keras.layers.Normalization tf.keras.layers.RandomContrast tf.keras.layers.RandomCrop
    tf.keras.layers.RandomFlip tf.keras.layers.RandomRotation tf.keras.layers.RandomTranslation
    tf.keras.layers.RandomZoom tf.keras.layers.Resizing tf.keras.layers.StringLookup
    tf.keras.layers.TextVectorization tf.keras.layers.experimental.preprocessing.TextVectorization
    tf.keras.models.clone_model tf.keras.models.load_model tf.keras.models.model_from_json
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
    tf.keras.preprocessing.image.ImageDataGenerator tf.keras.preprocessing.image.img_to_array
    tf.keras.preprocessing.image.load_img tf.keras.preprocessing.image_dataset_from_directory
    tf.keras.random.SeedGenerator tf.keras.random.dropout tf.keras.random.normal
    tf.keras.random.uniform tf.keras.saving.register_keras_serializable tf.keras.utils.array_to_img
    tf.keras.utils.get_file tf.keras.utils.image_dataset_from_directory tf.keras.utils.img_to_array
    tf.keras.utils.load_img tf.keras.utils.save_img tf.keras.utils.text_dataset_from_directory
    tf.linalg.eigh tf.linalg.solve tf.linalg.svd tf.nn.compute_average_loss tf.nn.nce_loss
    tf.nn.scale_regularization_loss tf.norm tf.ragged.constant tf.saved_model.load
    tf.saved_model.save tf.sparse.SparseTensor tf.sparse.to_dense tf.strings.join tf.strings.length
    tf.strings.lower tf.strings.reduce_join tf.strings.regex_replace tf.strings.split
    tf.strings.substr tf.strings.to_number tf.summary.create_file_writer tf.summary.histogram
    tf.summary.image tf.summary.scalar tf.summary.trace_export tf.summary.trace_on
    tf.train.BytesList tf.train.Checkpoint tf.train.CheckpointManager tf.train.Example
    tf.train.Example.FromString tf.train.Feature tf.train.Features tf.train.FloatList
    tf.train.Int64List tf.train.latest_checkpoint tf.train.load_checkpoint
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
