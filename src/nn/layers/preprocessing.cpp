#include "eagerflow/nn/layers/preprocessing.h"

#include <algorithm>
#include <cmath>

#include "eagerflow/core/host.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/lookup.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/strings.h"
#include "nn/layer_state.h"
#include "nn/layers/categories.h"
#include "nn/layers/support.h"

namespace ef {

void AdaptableLayer::adapt(BatchSource& batches, std::optional<int64_t> steps) {
  const GraphScope no_graph(nullptr);
  reset_state();
  batches.start();
  for (int64_t step = 0; !steps || step < *steps; ++step) {
    const std::optional<Nest> batch = batches.next();
    if (!batch) break;
    update_state(is_ragged(*batch) ? *batch : unpack_batch(*batch).x);
    host().check_interrupt();
  }
  batches.finish();
  finalize_state();
}

void AdaptableLayer::adapt(const Tensor& data) {
  const GraphScope no_graph(nullptr);
  reset_state();
  update_state(data);
  finalize_state();
}

void Normalization::configure() {
  Layer::configure();
  set_supports_masking(true);
  if (options_.mean.is_none() != options_.variance.is_none()) {
    fail(ErrorKind::Value, "Normalization: give both `mean` and `variance`, or neither.");
  }
  if (options_.mean.is_none()) return;
  const GraphScope no_graph(nullptr);
  given_mean_ = options_.mean.as_tensor(dtype());
  given_variance_ = options_.variance.as_tensor(dtype());
}

void Normalization::build(const Shape& input_shape) {
  const Shape shape = fix_axes(*this, input_shape, axes());
  broadcast_shape = shape_along_axes(input_shape, axes());
  if (given_mean_.defined()) return;
  adapt_mean =
      add_weight({.name = "mean", .shape = shape, .initializer = "zeros", .trainable = false});
  adapt_variance =
      add_weight({.name = "variance", .shape = shape, .initializer = "ones", .trainable = false});
  count = add_weight({.name = "count", .trainable = false, .dtype = int64});
}

Tensor Normalization::forward(const Tensor& input) {
  const Tensor x = cast(input, dtype());
  const auto statistic = [&](const Tensor& given, const Variable& weight) {
    const Tensor values = given.defined() ? given : read(weight);
    return values.size() == 1 ? fill(broadcast_shape, reshape(values, {}))
                              : reshape(values, broadcast_shape);
  };
  const Tensor mean = statistic(given_mean_, adapt_mean);
  const Tensor deviation = maximum(sqrt(statistic(given_variance_, adapt_variance)), epsilon());
  return options_.invert ? mean + x * deviation : (x - mean) / deviation;
}

void Normalization::update_state(const Nest& batch) {
  if (given_mean_.defined()) {
    fail(ErrorKind::Value, "'{}' was given its mean and variance, so it cannot adapt.", name());
  }
  const Tensor x = cast(only_tensor(batch), float64);
  if (x.size() == 0) return;
  const uint32_t kept = Axes(axes()).mask("Normalization", x.rank());
  ensure_built(x.shape());
  std::vector<int64_t> others;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((kept >> axis & 1) == 0) others.push_back(axis);
  }
  const auto [mean, variance] = moments(x, others);
  if (mean.shape() != adapt_mean.shape()) {
    fail(ErrorKind::Value,
         "'{}' has statistics of shape {}, but a batch of shape {} gives {}. For data with no axis "
         "of features, pass axis=None.",
         name(), adapt_mean.shape(), x.shape(), mean.shape());
  }
  if (seen_ == 0) mean_so_far_ = variance_so_far_ = zeros_like(mean);
  const int64_t added = x.size() / mean.size();
  seen_ += added;
  const double share = static_cast<double>(added) / static_cast<double>(seen_);
  const Tensor shift = mean - mean_so_far_;
  mean_so_far_ += shift * share;
  variance_so_far_ = (variance_so_far_ + square(shift) * share) * (1 - share) + variance * share;
}

void Normalization::finalize_state() {
  if (seen_ == 0) fail(ErrorKind::Value, "'{}' got no data to adapt to.", name());
  adapt_mean.assign(cast(mean_so_far_, dtype()));
  adapt_variance.assign(cast(variance_so_far_, dtype()));
}

void Discretization::configure() {
  Layer::configure();
  disable_autocast();
  mode_ = check_category_mode(*this, options_.output_mode);
  if (!options_.bin_boundaries && !options_.num_bins) {
    fail(ErrorKind::Value,
         "Discretization: give `bin_boundaries`, or `num_bins` and call adapt().");
  }
  check_positive_option(*this, "num_bins", options_.num_bins.value_or(1));
  if (!options_.bin_boundaries) return;
  const std::vector<double>& boundaries = *options_.bin_boundaries;
  check_option(*this,
               std::ranges::is_sorted(boundaries) &&
                   std::ranges::none_of(boundaries, [](double x) { return std::isnan(x); }),
               "bin_boundaries", "in ascending order", to_value(boundaries));
  const int64_t bins = std::ssize(boundaries) + 1;
  check_option(*this, options_.num_bins.value_or(bins) == bins, "num_bins",
               "one more than the number of boundaries", to_value(options_.num_bins));
}

Tensor Discretization::forward(const Tensor& input) {
  if (!options_.bin_boundaries && !ProbeScope::active()) {
    fail(ErrorKind::Value, "The layer has no bins yet: call adapt(), or give `bin_boundaries`.");
  }
  const Tensor x = cast(input, input.dtype() == float32 ? float32 : float64);
  const Tensor boundaries =
      constant(options_.bin_boundaries ? *options_.bin_boundaries
                                       : std::vector<double>(*options_.num_bins - 1));
  const Tensor bins =
      searchsorted(cast(boundaries, x.dtype()), reshape(x, {x.shape().size()}), true, int64);
  if (mode_ == CategoryMode::Index) return reshape(cast(bins, int32), x.shape());
  return encode_categories(reshape(bins, x.shape()), mode_, boundaries.size() + 1, dtype());
}

void Discretization::reset_state() {
  check_option(*this, options_.num_bins.has_value(), "num_bins", "given for adapt()", {});
  seen_.clear();
}

void Discretization::update_state(const Nest& batch) {
  for (const double value : only_input(batch).flat_values().to_vector<double>()) {
    if (!std::isnan(value)) seen_.push_back(value);
  }
}

void Discretization::finalize_state() {
  if (seen_.empty() || !options_.num_bins)
    fail(ErrorKind::Value, "'{}' got no data to adapt to.", name());
  std::ranges::sort(seen_);
  std::vector<double> boundaries;
  for (int64_t bin = 1; bin < *options_.num_bins; ++bin) {
    const double share = static_cast<double>(bin) / static_cast<double>(*options_.num_bins);
    const double place = std::max(share * static_cast<double>(seen_.size()) - 1, 0.0);
    const auto below = static_cast<size_t>(place);
    const double above = seen_[std::min(below + 1, seen_.size() - 1)];
    const bool finite = std::isfinite(above - seen_[below]);
    boundaries.push_back(finite ? std::lerp(seen_[below], above, place - std::floor(place))
                                : seen_[below]);
  }
  options_.bin_boundaries = std::move(boundaries);
  seen_ = std::vector<double>();
}

void CategoryEncoding::configure() {
  Layer::configure();
  disable_autocast();
  check_positive_option(*this, "num_tokens", options_.num_tokens);
  mode_ = check_category_mode(*this, options_.output_mode);
  check_choice(*this, "output_mode", options_.output_mode, {"one_hot", "multi_hot", "count"});
}

Nest CategoryEncoding::call(const Nest& inputs, const CallOptions& options) {
  const Value& given = options["count_weights"];
  const Tensor weights = given.is_none() ? Tensor() : given.as_tensor(dtype());
  if (weights.defined() && mode_ != CategoryMode::Count) {
    fail(ErrorKind::Value, "`count_weights` needs output_mode='count', not '{}'.",
         options_.output_mode);
  }
  const RaggedTensor x = only_input(inputs);
  return encode_categories(x.with_flat_values(cast(x.flat_values(), int64)), mode_,
                           options_.num_tokens, dtype(), weights);
}

void Hashing::configure() {
  Layer::configure();
  disable_autocast();
  check_positive_option(*this, "num_bins", options_.num_bins);
  mode_ = check_category_mode(*this, options_.output_mode);
}

Nest Hashing::call(const Nest& inputs, const CallOptions& /*options*/) {
  const RaggedTensor x = only_input(inputs);
  const bool is_text = x.dtype() == DType::String;
  const Tensor values = is_text ? x.flat_values() : cast(x.flat_values(), int64);
  const bool masks = !options_.mask_value.is_none() && options_.num_bins > 1;
  Tensor bins = strings::to_hash_bucket_fast(is_text ? values : strings::as_string(values),
                                             options_.num_bins - (masks ? 1 : 0));
  if (masks)
    bins = where(equal(values, token_tensor(options_.mask_value, values.dtype())), 0, bins + 1);
  return encode_categories(x.with_flat_values(bins), mode_, options_.num_bins, dtype());
}

void register_preprocessing_layers() {
  register_class<Normalization>("Normalization");
  register_class<Discretization>("Discretization");
  register_class<CategoryEncoding>("CategoryEncoding");
  register_class<Hashing>("Hashing");
}

}  // namespace ef
