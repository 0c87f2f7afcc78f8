#include "eagerflow/ops/pooling.h"

#include "core/fail.h"
#include "ops/window_arguments.h"

namespace ef::python {
namespace {

using Pooling = Tensor (*)(const Tensor&, const PoolOptions&);

/// `axes` is the number of spatial axes, or 0 for any.
Tensor pool_as_tensorflow(Pooling pooling, int axes, const Tensor& input, const Shape& ksize,
                          const Shape& strides, nb::handle padding,
                          std::optional<std::string_view> data_format) {
  const std::string_view op = pooling == max_pool ? "max_pool" : "avg_pool";
  if (axes == 0) axes = input.rank() < 3 ? 1 : input.rank() > 5 ? 3 : input.rank() - 2;
  if (input.rank() != axes + 2) {
    fail("{}: the input needs a batch axis, {} spatial axes and channels, but it is {}.", op, axes,
         input.shape());
  }
  const WindowArguments arguments(op, axes, data_format);
  PoolOptions options{.window = arguments.spatial("ksize", ksize),
                      .strides = arguments.spatial("strides", strides),
                      .data_format = arguments.data_format()};
  options.padding = arguments.padding(padding, options.explicit_padding);
  return pooling(input, options);
}

template <Pooling Function, int Axes>
Tensor pool_of_rank(const Tensor& input, const Shape& ksize, const Shape& strides,
                    nb::handle padding, std::optional<std::string_view> data_format) {
  return pool_as_tensorflow(Function, Axes, input, ksize, strides, padding, data_format);
}

Tensor pool_by_type(const Tensor& input, const Shape& window, std::string_view type,
                    const Shape& strides, nb::handle padding,
                    std::optional<std::string_view> data_format, const Shape& dilations) {
  if (type != "MAX" && type != "AVG") {
    fail(ErrorKind::Value, "pool: pooling_type must be 'MAX' or 'AVG', but is '{}'.", type);
  }
  for (const int64_t dilation : dilations.values()) {
    if (dilation != 1) fail(ErrorKind::NotImplemented, "pool: dilations are not implemented.");
  }
  return pool_as_tensorflow(type == "MAX" ? max_pool : avg_pool, 0, input, window, strides, padding,
                            data_format);
}

}  // namespace

EF_BINDINGS(pooling) {
  def(m, "max_pool(input, ksize, strides, padding, data_format=None, name=None)",
      "The greatest value in each window over one, two or three spatial axes.",
      &pool_of_rank<max_pool, 0>);
  def(m, "max_pool1d(input, ksize, strides, padding, data_format='NWC', name=None)",
      "The greatest value in each window of a batch of sequences.", &pool_of_rank<max_pool, 1>);
  def(m, "max_pool2d(input, ksize, strides, padding, data_format='NHWC', name=None)",
      "The greatest value in each window of a batch of images.", &pool_of_rank<max_pool, 2>);
  def(m, "max_pool3d(input, ksize, strides, padding, data_format='NDHWC', name=None)",
      "The greatest value in each window of a batch of volumes.", &pool_of_rank<max_pool, 3>);
  def(m, "avg_pool(input, ksize, strides, padding, data_format=None, name=None)",
      "The mean of each window over one, two or three spatial axes, without the padding.",
      &pool_of_rank<avg_pool, 0>);
  def(m, "avg_pool1d(input, ksize, strides, padding, data_format='NWC', name=None)",
      "The mean of each window of a batch of sequences.", &pool_of_rank<avg_pool, 1>);
  def(m, "avg_pool2d(input, ksize, strides, padding, data_format='NHWC', name=None)",
      "The mean of each window of a batch of images.", &pool_of_rank<avg_pool, 2>);
  def(m, "avg_pool3d(input, ksize, strides, padding, data_format='NDHWC', name=None)",
      "The mean of each window of a batch of volumes.", &pool_of_rank<avg_pool, 3>);
  def(m,
      "pool(input, window_shape, pooling_type, strides=None, padding='VALID', data_format=None, "
      "dilations=None, name=None)",
      "`max_pool` or `avg_pool`, as `pooling_type` is 'MAX' or 'AVG'.", &pool_by_type);
}

}  // namespace ef::python
