#include "eagerflow/nn/layers/regularization.h"

#include <cmath>

#include "eagerflow/ops/dropout.h"
#include "nn/layers/support.h"
#include "nn/module_tree.h"

namespace ef {

LayerStream::LayerStream(Module& owner) {
  ModuleTree::members_of(owner).streams.push_back(stream_);
}

void LayerStream::seed(std::optional<int64_t> seed) {
  if (std::exchange(started_, true) && seed == seed_) return;
  seed_ = seed;
  stream_.reset(seed ? *seed : RandomStream::from_global().seed());
}

Tensor LayerStream::next_key() {
  if (!started_) seed(seed_);
  return stream_.next_key();
}

void Dropout::configure() {
  Layer::configure();
  const double rate = options_.rate;
  check_option(*this, rate >= 0 && rate <= 1, "rate", "between 0 and 1", rate);
  stream_.seed(options_.seed);
}

Tensor Dropout::forward(const Tensor& input) {
  if (!training() || options_.rate == 0) return input;
  if (!is_floating(input.dtype()) && is_floating(dtype()))
    return Dropout::forward(cast(input, dtype()));
  if (options_.rate == 1) return multiply_no_nan(input, 0);
  return dropout(input, options_.rate, stream_.next_key(), options_.noise_shape);
}

Tensor AlphaDropout::forward(const Tensor& input) {
  const double rate = options_.rate;
  if (!training() || rate == 0) return input;
  check_option(*this, rate < 1, "rate", "less than 1", rate);
  constexpr double kSaturation = -1.7580993408473766;  // the limit of selu(x) as x falls
  const double gain = 1 / std::sqrt((1 - rate) * (1 + rate * kSaturation * kSaturation));
  const Tensor shifted = cast(input, dtype()) - kSaturation;
  const Tensor kept = dropout(shifted, rate, stream_.next_key(), options_.noise_shape);
  return (kept + kSaturation) * (gain * (1 - rate));
}

void GaussianDropout::list_options(FieldList& fields) {
  fields.add("rate, seed", options_.rate, options_.seed);
  Layer::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): it has no noise_shape
}

Tensor GaussianDropout::forward(const Tensor& input) {
  const double rate = options_.rate;
  if (!training() || rate == 0) return input;
  check_option(*this, rate < 1, "rate", "less than 1", rate);
  return cast(input, dtype()) *
         random_normal(input.shape(), 1, std::sqrt(rate / (1 - rate)), dtype(), stream_.next_key());
}

void SpatialDropout::configure() {
  Dropout::configure();
  const int rank = spatial_rank();
  const DataFormat format =
      rank == 1 ? DataFormat::ChannelsLast : check_data_format(*this, data_format_);
  options_.noise_shape = Shape();
  for (int axis = 0; axis < rank + 2; ++axis) {
    const int spatial = axis - first_spatial_axis(format);
    options_.noise_shape.push_back(spatial >= 0 && spatial < rank ? Dim(1) : none);
  }
  set_input_spec({{.min_rank = rank + 2, .max_rank = rank + 2}});
}

void SpatialDropout::list_options(FieldList& fields) {
  fields.add("rate", options_.rate);
  if (spatial_rank() > 1) fields.add("data_format", data_format_);
  fields.add("seed", options_.seed);
  Layer::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): noise_shape is derived
}

void GaussianNoise::configure() {
  Layer::configure();
  check_option(*this, options_.stddev >= 0, "stddev", "at least 0", options_.stddev);
  stream_.seed(options_.seed);
}

Tensor GaussianNoise::forward(const Tensor& input) {
  if (!training() || options_.stddev == 0) return input;
  return cast(input, dtype()) +
         random_normal(input.shape(), 0, options_.stddev, dtype(), stream_.next_key());
}

void ActivityRegularization::configure() {
  Layer::configure();
  FieldList fields;
  list_options(fields);
  fields.find("activity_regularizer")->write(make<L1L2>(options_), *this);
}

void register_regularization_layers() {
  register_class<ActivityRegularization>("ActivityRegularization");
  register_class<AlphaDropout>("AlphaDropout");
  register_class<GaussianDropout>("GaussianDropout");
  register_class<Dropout>("Dropout");
  register_class<SpatialDropout1D>("SpatialDropout1D");
  register_class<SpatialDropout2D>("SpatialDropout2D");
  register_class<SpatialDropout3D>("SpatialDropout3D");
  register_class<GaussianNoise>("GaussianNoise");
}

}  // namespace ef
