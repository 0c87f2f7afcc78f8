"""Where Eagerflow differs from TensorFlow on purpose, and why.

A pattern is matched against the start of a finding, "suite: case / field: what differs".
"""

import re
from typing import NamedTuple


class Difference(NamedTuple):
    reason: str
    pattern: str


def because(reason, suite, *patterns):
    return [Difference(reason, f"(?:{suite}): (?:{pattern})") for pattern in patterns]


CONFIGS = "layers|sequences|training"

RESULTS = [
    *because(
        "The padding value has a gradient here, and none in TensorFlow.",
        "ops",
        r"array pad\++ / \w+ \d+ gradient / 1:",
    ),
    *because(
        "TensorFlow has no gradient for this op. Ours agrees with finite differences.",
        "ops",
        r"image image.hsv_to_rgb / \w+ \d+ gradient .* expected 0\.0$",
    ),
    *because(
        "At a zero factor TensorFlow gives 0. Ours agrees with finite differences.",
        "ops",
        r"reduce math.cumprod / \w+ \d+ gradient .* expected 0\.0$",
    ),
    *because(
        "For an empty output, TensorFlow leaves the filter's gradient uninitialised.",
        "ops",
        r"products nn.conv2d / \w+ 8 gradient / 1:",
    ),
    *because(
        "TensorFlow's gradient is right only if the labels add up to 1. Ours is for any labels.",
        "ops",
        r"neural nn.softmax_cross_entropy_with_logits / \w+ \d+ gradient / 1:",
    ),
    *because(
        "Keras documents that these layers pass their mask on, but version 3.16 loses it.",
        "layers",
        r"(SimpleRNN|GRU|LSTM|Bidirectional|TimeDistributed)\(.* / training / mask: .* None$",
    ),
    *because(
        "TensorFlow warps the gradient back, which is an approximation. Ours is exact.",
        "layers",
        r"Random(Rotation|Zoom|Translation)\(.* / training / gradients / 0:",
    ),
    *because(
        "Rounding errors grow from step to step: a change in the last bit of the first "
        "weights moves TensorFlow's own losses as far. The run in float64 is held to the limit.",
        "workloads",
        r"resnet20 / Keras 3 / float32",
    ),
    *because(
        "An added alpha channel is opaque. TensorFlow's is nearly clear below 8 bits a sample.",
        "files",
        r"decoding_png / 0 / [46] / 3: .* it is 255",
    ),
]

CONFIG_ENTRIES = [
    *because(
        "An option that is not implemented is taken at its default, but is not written.",
        CONFIGS,
        r".* / (quantization_config|renorm\w*|rms_scaling|(in|out)put_axes): is missing, "
        r"expected (None|False|0\.99)$",
    ),
    *because(
        "Every layer of either framework takes these, so a config may leave out their defaults.",
        CONFIGS,
        r".* / activity_regularizer: is (missing, expected|extra:) None$",
        r".* / autocast: is missing, expected True$",
    ),
    *because(
        "An option keeps the value that it was given. Keras writes another that means the same.",
        CONFIGS,
        r"(Layer|RMS)?Normalization\(.* / axis: is -1, ",
        r"RandomContrast\(.* / factor: ",
        r"(a|MultiHeadA)ttention.* / attention_axes: is None, ",
        r"metric (Precision|Recall) .* / thresholds: is \[0\.2\], expected 0\.2$",
    ),
    *because(
        "These names appear in no log and no file name, so they are not imitated.",
        CONFIGS,
        r"(schedule|optimizer AdamW|optimizer RMSprop) .*/ config / name: ",
    ),
    *because(
        "IoU counts in float64, so that sample weights need not be whole numbers.",
        CONFIGS,
        r"metric \w*IoU .* / dtype: ",
    ),
]

SIGNATURES = [
    *because(
        "A ragged feature's partitions and other options are not implemented.",
        "signatures",
        r"tf.io.RaggedFeature / \w+: is not taken",
    ),
    *because(
        "Protobuf's classes have no signatures to compare. The suite `files` checks what they do.",
        "signatures",
        r"tf\.train\.(\w*Example|Feature\w*|\w+List)(\.\w+)?: no oracle",
    ),
    *because(
        "Eagerflow's own names, and a few more spellings than TensorFlow has.",
        "signatures",
        r"tf\.(explain|install_as_tensorflow|keras.activations.builtin_name): no oracle",
        r"tfp.layers.Conv\dD\w+: no oracle",
        r"tf.keras.(ops.(numpy|linalg).\w+|backend.logsumexp): no oracle",
        r"tf.keras.(saving.\w+|preprocessing.image.DataFrameIterator): no oracle",
    ),
    *because(
        "In TensorFlow these have no signature that can be read.",
        "signatures",
        r"tf\.(Operation|Tensor.name|errors.OperatorNotAllowedInGraphError): no oracle",
        r"tf.compat.v1.(ConfigProto|GPUOptions): no oracle",
    ),
    *because(
        "Programs get these from functions. The constructors take TensorFlow's internals.",
        "signatures",
        r"tf\.(DType|data.Dataset|errors.OpError) / ",
        r"tf.distribute.(ReplicaContext|Strategy) / ",
        r"tf.compat.v1.(VariableScope|data.Iterator|train.Optimizer) / ",
    ),
    *because(
        "None stands for the usual default, which the configs show to be the same.",
        "signatures",
        r".* / (name|cropping|dilations|\w*initializer|use_locking): defaults to None",
        r".* / (aggregation|synchronization): defaults to None",
    ),
    *because(
        "The default is written as the value that it stands for.",
        "signatures",
        r".* / (dtype|keepdims|axis): defaults to ('float32'|False|-1), expected None",
        r"tfp.util.DeferredTensor / shape: ",
        r"tf.compat.v1.scatter_update / use_locking: ",
        r"tf.compat.v1.image.resize\w* / method: defaults to 'bilinear', expected 0",
        r"tf.compat.v1.train.Saver / keep_checkpoint_every_n_hours: defaults to None",
    ),
    *because(
        "TensorFlow gives these a default too, but raises if they are left out.",
        "signatures",
        r".* / (labels|logits|input|axis|num_tokens|offset): defaults to '\(required\)'",
    ),
    *because(
        "These have Keras 2's order, which more programs use. Loss takes Keras 3's too.",
        "signatures",
        r"tf.keras.(Loss|Metric) / \w+: should be at position 0",
        r"tf.keras.Model.compiled_loss / y:",
        r"tf.keras.(callbacks.BackupAndRestore|\w+.save_model) / \w+: should be at position [23]",
        r"tf.keras.layers.\w+.adapt / steps: should be at position 1",
    ),
    *because(
        "Programs pass a name, a dtype, and any option after the sixth by keyword.",
        "signatures",
        r"tf.keras.layers.\w+ / (name|dtype): should be at position [2-9]",
        r"tf.keras.(layers.\w+|InputSpec) / \w+: should be at position ([6-9]|\d\d)",
        r"tf.compat.v1.\S+ / name: should be at position",
        r"tfp\.\w+\.\w+ / \w+: should be at position \d, which has name",
        r"tf.keras.Model.\w+_generator / max_queue_size: is taken only as a keyword",
    ),
    *because(
        "An older name of an argument is a keyword for the newer one.",
        "signatures",
        r"tf.compat.v1\S* / (dim(ension)?|reduction_indices|squeeze_dims|value): (is taken|sh)",
        r"tf.compat.v1.string_to_number / string_tensor: should be at position 0",
    ),
    *because(
        "One function serves every kind of object, so its first argument has one name.",
        "signatures",
        r"tf.keras\S*\.serialize / ",
        r"tf.keras\S*\.deserialize / (name|use_legacy_format): ",
    ),
    *because(
        "`batch_size` comes second, as in Keras 2.",
        "signatures",
    ),
    *because(
        "These methods are functions of keras.saving, so their `self` is called `model`.",
        "signatures",
        r"tf.keras.Model.\w+ / \w+: should be at position 0, which has model",
    ),
    *because(
        "The operands are x1 and x2, as in the other binary ops.",
        "signatures",
        r"tf.keras.ops.(numpy.)?(bitwise_\w+|\w+_shift) / [xy]: ",
    ),
    *because(
        "Only Keras 2's own code passes these.",
        "signatures",
        r"tf.keras.layers.(Lambda.compute_output_shape|MultiHeadAttention.build) / \w+: is not",
        r"tf.keras.layers.RNN.get_initial_state / inputs: is not taken",
    ),
]

# Passing one of these is a TypeError.
NOT_IMPLEMENTED = because(
    "The argument is not implemented.",
    "signatures",
    r"tf.keras.(layers.)?Input(Layer)? / (tensor|input_tensor|optional|type_spec): is not taken",
    r"tf.keras.InputSpec / (allow_last_axis_squeeze|optional): is not taken",
    r"tf.keras.(Model.summary|utils.plot_model) / layer_range: is not taken",
    r"tf.keras.Sequential.(add|pop) / rebuild: is not taken",
    r"tf.keras.utils.Progbar / stateless_metrics: ",
    r"tf.keras.(utils|preprocessing).\w+ / format: is not taken",
    r"tf.keras.\S+ / (input_axes|from_sorted_ids): is taken only as a keyword",
    r"tf.(ragged|Ragged)\S+ / (row_splits_dtype|flat_values_spec): is not taken",
    r"tf.sparse.\w+ / (threshold|output_is_sparse): is not taken",
    r"tf.keras.ops\S*(bincount|_hot|cross|attention|scatter_update) / \w+: is not taken",
    r"tf.keras.\S+ / (max_shard_size|module_objects|ordered): is not taken",
    r"tf.keras.layers.Lambda.from_config / (custom_objects|safe_mode): is not taken",
    r"tf.train.Checkpoint(Manager|Options) / (last_checkpoint_step|experimental_\w+): ",
    r"tf.compat.v1.train.Saver(.save)? / \w+: is not taken",
    r"tf.Graph.unique_name / mark_as_used: is not taken",
    r"tf.compat.v1.Session.make_callable / accept_options: is not taken",
    r"tf.compat.v1.train.\S+ / (use_own_namescope\w+|skip_gradients_aggregation): is not taken",
    r"tfp.distributions.Distribution / dtype: should be at position 0",
    r"tfp.distributions.\w+ / experimental_use_kahan_sum: is not taken",
    r"tfp.layers.KLDivergenceRegularizer / test_points_\w+: ",
    r"tfp.util.DeferredTensor / also_track: is not taken",
)

DIFFERENCES = [*RESULTS, *CONFIG_ENTRIES, *SIGNATURES, *NOT_IMPLEMENTED]


def find(finding):
    return next((each for each in DIFFERENCES if re.match(each.pattern, finding)), None)
