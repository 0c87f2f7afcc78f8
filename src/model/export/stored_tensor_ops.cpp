// The stored ops that compute on tensors and have arguments.
#include "core/fail.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/pooling.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/random_counts.h"
#include "eagerflow/ops/segments.h"
#include "eagerflow/ops/shape.h"
#include "model/export/stored_arguments.h"
#include "ops/array_support.h"
#include "ops/late_sizes.h"
#include "probability/mean_field.h"

namespace ef::stored {
namespace {

Axes axes_of(const Call& c) {
  if (c.argument("axes").is_null()) return Axes::all();
  const Shape axes = c.sizes("axes");
  return axes.values();
}

template <auto Reduce>
Tensor run_reduction(const Call& c) {
  return Reduce(c[0], axes_of(c), c.flag("keepdims"));
}

template <auto Scan>
Tensor run_scan(const Call& c) {
  return Scan(c[0], c.integer("axis"), c.flag("exclusive"), c.flag("reverse"));
}

template <auto Pool>
Tensor run_pool(const Call& c) {
  return Pool(c[0],
              {c.sizes("window"), c.sizes("strides"),
               static_cast<Padding>(c.choice("padding", kPaddings)), c.sizes("explicit_padding")});
}

template <auto Draw, int First, int Second>
Tensor run_draw(const Call& c) {
  return Draw(c.sizes("shape"), First, Second, c.dtype(), c[0]);
}

/// Its kernel reads zeros for an index that is out of range.
Tensor run_gather_or_zero(const Call& c) {
  const int axis = position_below(kMaxRank, c.argument("axis"));
  const int batch_dims = position_below(kMaxRank, c.argument("batch_dims"));
  return gather_unchecked(c[0], as_indices("gather", c[1]), axis, batch_dims);
}

Tensor run_flat_index(const Call& c) {
  const Shape sizes = c.sizes("sizes");
  const Tensor coordinates = cast(c[0], int64);
  const Tensor limits = shape_tensor(sizes, int64);
  const Tensor message = constant("gather_nd or scatter_nd: an index is outside the shape");
  assert_that((coordinates >= 0) & (coordinates < limits), Outputs{message, limits}, -1);
  return reduce_sum(coordinates * row_major_strides(sizes), -1);
}

Outputs run_split(const Call& c) {
  if (!c.op.arguments.find("sizes"))
    return Inputs(split(c[0], c.op.output_count, c.integer("axis")));
  std::vector<Dim> sizes;
  for (const Json& size : c.argument("sizes").items()) sizes.push_back(c.size(size));
  return Inputs(split_sizes(c[0], sizes, c.integer("axis")));
}

Outputs run_recurrent(const Call& c) {
  RecurrentOptions options = recurrent_options(c.op.arguments);
  const size_t states = state_count(options.kind);
  size_t next = kRecurrentWeightsEnd + states;
  if (c.inputs.size() != next + c.flag("mask") + c.flag("state_masks")) {
    fail(ErrorKind::DataLoss, "this 'recurrent' cannot have {} inputs.", c.inputs.size());
  }
  if (c.flag("mask")) options.mask = c[next++];
  if (c.flag("state_masks")) options.state_masks = c[next];
  const Tensor kernel = c.flag("projected") ? eye(c[2].dim(1), c[2].dtype()) : c[1];
  RecurrentResult result = recurrent(c[0], {kernel, c[2], c[3]},
                                     c.inputs.subspan(kRecurrentWeightsEnd, states), options);
  if (options.return_sequences) result.states.push_back(result.sequence);
  return result.states;
}

Tensor run_attention(const Call& c) { return attention(c[0], c[1], c[2], attention_options(c)); }

Tensor run_dropout(const Call& c) {
  return c[2].is_symbolic() ? dropout(c[0], c[2], c[1]) : dropout(c[0], c[2].item(), c[1]);
}

/// Over the last axis. They carry no gradient, which 'batch_norm_training' accounts for.
Outputs run_channel_moments(const Call& c) {
  const Moments statistics = moments(c[0], Axes::range(0, c[0].rank() - 1));
  return {stop_gradient(statistics.mean), stop_gradient(statistics.variance)};
}

Outputs run_mean_field_draw(const Call& c) {
  for (const Tensor& input : c.inputs) {
    if (input.dtype() == float32 && input.shape().fully_known() && input.shape() == c[0].shape()) {
      continue;
    }
    fail("mean_field_draw: the inputs must all be float32 {}, but one is {} {}.", c[0].shape(),
         input.dtype(), input.shape());
  }
  const MeanFieldDraw draw = mean_field_draw(c[0], c[1], c[2]);
  return {draw.noise, draw.divergence};
}

Outputs run_slogdet(const Call& c) {
  const LogDeterminant parts = slogdet(c[0]);
  return {parts.sign, parts.log_magnitude};
}

Outputs run_eigh(const Call& c) {
  if (!c.flag("vectors")) return {eigvalsh(c[0])};
  const Eigenpairs pairs = eigh(c[0]);
  return {pairs.values, pairs.vectors};
}

Outputs run_qr(const Call& c) {
  const Qr factors = qr(c[0], c.flag("full_matrices"));
  return {factors.q, factors.r};
}

Outputs run_svd(const Call& c) {
  if (!c.flag("vectors")) return {singular_values(c[0])};
  const Svd factors = svd(c[0], c.flag("full_matrices"));
  return {factors.s, factors.u, factors.v};
}

template <SegmentOp Op>
Tensor run_segments(const Call& c) {
  return unsorted_segment_reduce(Op, c[0], c[1], c.size("segments"));
}

Tensor run_checked_ids(const Call& c) {
  const Tensor limit = dim_tensor(c.size("limit"), int64);
  assert_that((c[0] >= 0) & (cast(c[0], int64) < limit),
              Outputs{constant("an id is negative, or not below"), limit});
  return identity(c[0]);
}

Tensor run_count_ids(const Call& c) {
  const Dim length = c.size("length");
  return bincount(c[0], {}, length, length, false, int64);
}

/// An op with one output.
template <Tensor (*Run)(const Call&)>
constexpr OpKind single(std::string_view name, int min_inputs, int max_inputs = 0) {
  return {name, min_inputs, max_inputs > 0 ? max_inputs : min_inputs,
          [](const Call& call) -> Outputs { return {Run(call)}; }};
}

constexpr OpKind kTensorOpKinds[] = {
    EF_STORED("cast", 1, cast(c[0], c.dtype())),
    EF_STORED("leaky_relu", 1, leaky_relu(c[0], c.real("alpha"))),
    EF_STORED("elu", 1, elu(c[0], c.real("alpha"))),

    EF_STORED("size", 0, dim_tensor(c.size("size"), c.dtype())),
    EF_STORED("sizes", 0, shape_tensor(c.sizes("sizes"), c.dtype())),
    EF_STORED("shape_of", 1, shape_of(c[0], c.dtype())),
    EF_STORED("fill_like", 2, where(ones_like(c[0], bool_), c[1], c[1])),
    EF_STORED("range", 3, range(c[0], c[1], c[2])),
    EF_STORED("one_hot", 3, one_hot(c[0], c.size("depth"), c[1], c[2], c.integer("axis"))),

    EF_STORED("reshape", 1, reshape(c[0], c.sizes("shape"))),
    EF_STORED("expand_dims", 1, expand_dims(c[0], c.integer("axis"))),
    EF_STORED("squeeze", 1, squeeze(c[0], c.sizes("axes"))),
    EF_STORED("ensure_shape", 1, ensure_shape(c[0], shape_from_json(c.argument("shape")))),
    EF_STORED("check_sizes", 1,
              (c.flag("at_least") ? with_late_least_sizes : with_late_size_checks)(
                  c[0], c.sizes("sizes"))),
    EF_STORED("reverse_axes", 1, transpose(c[0])),
    EF_STORED("transpose", 1, transpose(c[0], c.sizes("perm"))),
    EF_STORED("broadcast_to", 1, broadcast_to(c[0], c.sizes("shape"))),
    EF_STORED("tile", 1, tile(c[0], c.sizes("multiples"))),
    EF_STORED("pad", 2, pad(c[0], c.sizes("before"), c.sizes("after"), PadMode::Constant, c[1])),
    {"concat", 1, OpKind::kMany,
     [](const Call& c) -> Outputs { return {concat(c.inputs, c.integer("axis"))}; }},
    {"stack", 1, OpKind::kMany,
     [](const Call& c) -> Outputs { return {stack(c.inputs, c.integer("axis"))}; }},
    {"unstack", 1, 1,
     [](const Call& c) { return Outputs(unstack(c[0], c.integer("axis"), c.op.output_count)); }},
    {"split", 1, 1, run_split},

    EF_STORED("strided_slice", 1, strided_slice(c[0], indices_of(c))),
    EF_STORED("strided_slice_update", 2, strided_slice_update(c[0], indices_of(c), c[1])),
    EF_STORED("gather", 2, gather(c[0], c[1], c.integer("axis"), c.integer("batch_dims"))),
    single<run_gather_or_zero>("gather_or_zero", 2),
    single<run_flat_index>("flat_index", 1),
    EF_STORED("segment_sum", 2, unsorted_segment_sum(c[0], c[1], c.size("segments"))),
    single<run_segments<SegmentOp::Prod>>("segment_prod", 2),
    single<run_segments<SegmentOp::Max>>("segment_max", 2),
    single<run_segments<SegmentOp::Min>>("segment_min", 2),
    single<run_checked_ids>("checked_ids", 1),
    single<run_count_ids>("count_ids", 1),
    EF_STORED("replace_rows", 3, tensor_scatter_nd_update(c[0], expand_dims(c[1], -1), c[2])),
    EF_STORED("repeated_positions", 1, repeat(range(0, c.size("count"), 1, int64), c[0], 0)),
    EF_STORED("argsort", 1, argsort(c[0])),
    EF_STORED("top_k_positions", 1, top_k(c[0], c.size("k")).indices),
    EF_STORED("band_part", 1, band_part(c[0], c.size("lower"), c.size("upper"))),

    single<run_reduction<reduce_sum>>("reduce_sum", 1),
    single<run_reduction<reduce_mean>>("reduce_mean", 1),
    single<run_reduction<reduce_prod>>("reduce_prod", 1),
    single<run_reduction<reduce_max>>("reduce_max", 1),
    single<run_reduction<reduce_min>>("reduce_min", 1),
    EF_STORED("argmax", 1, argmax(c[0], c.integer("axis"))),
    EF_STORED("argmin", 1, argmin(c[0], c.integer("axis"))),
    single<run_scan<cumsum>>("cumsum", 1),
    single<run_scan<cumprod>>("cumprod", 1),

    EF_STORED("matmul", 2, matmul(c[0], c[1], c.flag("transpose_a"), c.flag("transpose_b"))),
    EF_STORED("triangular_solve", 2,
              triangular_solve(c[0], c[1], c.flag("lower"), c.flag("adjoint"))),
    {"log_determinant", 1, 1, run_slogdet},
    {"symmetric_eigen", 1, 1, run_eigh},
    {"qr", 1, 1, run_qr},
    {"svd", 1, 1, run_svd},
    EF_STORED("convolution", 2, convolution(c[0], c[1], convolution_options(c))),
    EF_STORED("convolution_transpose", 2,
              convolution_transpose(c[0], c[1], c.sizes("output_shape"), convolution_options(c))),
    single<run_pool<max_pool>>("max_pool", 1),
    single<run_pool<avg_pool>>("avg_pool", 1),
    EF_STORED("batch_norm", 5,
              batch_norm_inference(c[0], c[1], c[2], c[3], c[4], c.real("epsilon"), -1)),
    EF_STORED("batch_norm_training", 3,
              batch_norm_training(c[0], c[1], c[2], c.real("epsilon"), -1).output),
    {"channel_moments", 1, 1, run_channel_moments},
    EF_STORED("layer_norm", 3, layer_normalization(c[0], c[1], c[2], c.real("epsilon"), -1)),
    {"recurrent", 5, 8, run_recurrent},
    single<run_attention>("attention", 3, OpKind::kMany),

    single<run_dropout>("dropout", 3),
    single<run_draw<random_uniform, 0, 1>>("random_uniform", 1),
    single<run_draw<random_normal, 0, 1>>("random_normal", 1),
    single<run_draw<truncated_normal, 0, 1>>("truncated_normal", 1),
    EF_STORED("random_integers", 3, random_uniform(c.sizes("shape"), c[1], c[2], c.dtype(), c[0])),
    EF_STORED("random_bits", 1, random_bits(c.sizes("shape"), c.dtype(), c[0])),
    EF_STORED("random_signs", 1, random_rademacher(c.sizes("shape"), c.dtype(), c[0])),
    EF_STORED("random_permutation", 1, random_permutation(c.sizes("shape")[0], c[0])),
    EF_STORED("random_categorical", 2, random_categorical(c[1], c.size("samples"), int64, c[0])),
    EF_STORED("random_poisson", 2, random_poisson(c[1], c[0])),
    EF_STORED("random_binomial", 3, random_binomial(c[1], c[2], c[0])),
    {"mean_field_draw", 3, 3, run_mean_field_draw},
};

}  // namespace

Tensor row_major_strides(const Shape& sizes) {
  Shape strides;
  for (int i = 1; i <= sizes.rank(); ++i) strides.push_back(sizes.subshape(i, sizes.rank()).size());
  return shape_tensor(strides, int64);
}

Indices indices_of(const Call& c) {
  Indices indices;
  for (const Json& index : c.argument("indices").items()) {
    Slice range;
    if (const Json* start = index.find("start")) range.start = c.size(*start);
    if (const Json* stop = index.find("stop")) range.stop = c.size(*stop);
    if (const Json* step = index.find("step")) range.step = step->as_integer();
    const auto kind = static_cast<Index::Kind>(position_among(kIndexKinds, index.at("kind")));
    indices.push_back(
        Index(kind, kind == Index::Kind::Range ? range : Slice{range.start, range.stop}));
  }
  return indices;
}

ConvolutionOptions convolution_options(const Call& c) {
  return {c.sizes("strides"), static_cast<Padding>(c.choice("padding", kPaddings)),
          c.sizes("dilations"), c.sizes("explicit_padding")};
}

RecurrentOptions recurrent_options(const Json& arguments) {
  return {.kind = static_cast<CellKind>(position_among(kCells, arguments.at("cell"))),
          .activation = static_cast<CellActivation>(
              position_among(kCellActivations, arguments.at("activation"))),
          .return_sequences = arguments.at("return_sequences").as_bool()};
}

AttentionOptions attention_options(const Call& c) {
  AttentionOptions options{.causal = c.flag("causal"),
                           .scale = c.real("scale"),
                           .average_if_all_masked = c.flag("average_if_all_masked"),
                           .dropout = c.real("dropout")};
  for (const Tensor& input : c.inputs.subspan(3)) {
    if (options.dropout > 0 && !options.dropout_key.defined()) {
      options.dropout_key = input;
    } else {
      options.masks.push_back(input);
    }
  }
  return options;
}

std::span<const OpKind> tensor_op_kinds() { return kTensorOpKinds; }

}  // namespace ef::stored
