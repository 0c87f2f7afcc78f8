#include "eagerflow/nn/layers/reshaping.h"

#include <algorithm>

#include "nn/layers/support.h"

namespace ef {

void Flatten::configure() {
  Layer::configure();
  channels_first_ = check_data_format(*this, options_.data_format) == DataFormat::ChannelsFirst;
  set_input_spec({{.min_rank = 1}});
}

Tensor Flatten::forward(const Tensor& input) {
  const int rank = input.rank();
  const Dim batch = input.dim(0);
  return reshape(channels_first_ && rank > 2 ? move_axis(input, 1, -1) : input,
                 {batch, input.shape().subshape(1, rank).size()});
}

void Reshape::configure() {
  Layer::configure();
  const Ints& target = options_.target_shape;
  const bool valid = std::count(target.begin(), target.end(), -1) <= 1 &&
                     std::ranges::all_of(target, [](int64_t size) { return size >= -1; });
  check_option(*this, valid, "target_shape", "sizes, of which one may be -1", to_value(target));
  set_input_spec({{.min_rank = 1}});
}

Tensor Reshape::forward(const Tensor& input) {
  Shape shape{input.dim(0)};
  // The free size is found from one example, so it is known even when the batch size is not.
  const Dim elements = input.shape().subshape(1, input.rank()).size();
  Dim given = 1;
  for (int64_t size : options_.target_shape) given = given * (size < 0 ? 1 : size);
  for (int64_t size : options_.target_shape) {
    shape.push_back(size < 0 ? floor_div(elements, max_dim(given, 1)) : Dim(size));
  }
  if (differ(shape.subshape(1, shape.rank()).size(), elements)) {
    fail(ErrorKind::Value,
         "An input of shape {} has {} elements in each example, which do not fill the shape {}.",
         input.shape(), elements, to_string(to_value(options_.target_shape)));
  }
  return reshape(input, shape);
}

void Permute::configure() {
  Layer::configure();
  const int count = static_cast<int>(options_.dims.size());
  bool valid = true;
  for (int axis = 1; axis <= count; ++axis) valid &= std::ranges::count(options_.dims, axis) == 1;
  check_option(*this, valid, "dims", "an ordering of 1, 2, ...", to_value(options_.dims));
  set_input_spec({{.min_rank = count + 1, .max_rank = count + 1}});
}

Tensor Permute::forward(const Tensor& input) {
  Shape order{0};
  for (int64_t axis : options_.dims) order.push_back(axis);
  return transpose(input, order);
}

void RepeatVector::configure() {
  Layer::configure();
  check_positive_option(*this, "n", options_.n);
  set_input_spec({{.min_rank = 2, .max_rank = 2}});
}

Tensor RepeatVector::forward(const Tensor& input) {
  return tile(expand_dims(input, 1), {1, options_.n, 1});
}

void register_reshaping_layers() {
  register_class<Flatten>("Flatten");
  register_class<Reshape>("Reshape");
  register_class<Permute>("Permute");
  register_class<RepeatVector>("RepeatVector");
}

}  // namespace ef
