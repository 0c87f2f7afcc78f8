#include "eagerflow/ops/derived.h"

#include "operands.h"

namespace ef::python {

EF_BINDINGS(derived) {
  def(m, "zero_fraction(value, name=None)", "The share of the elements that are zero.",
      &zero_fraction);
  def(m, "log_add_exp(~a, ~b)", "`log(exp(a) + exp(b))`, without overflow.", &log_add_exp);
  def(m, "round_to_decimals(x, decimals)", "Rounds floats to that many decimals.",
      &round_to_decimals);
  def(m, "crelu(features, axis=-1, name=None)",
      "The positive parts, and then the negative ones, along `axis`.", &crelu);
  def(m, "weighted_mean(~x, ~weights, axis)", "A vector of `weights` lies along `axis`.",
      &weighted_mean);
  def(m, "normalize(x, axis, order, least)", "`x` over its norm, or over `least` if that is more.",
      &normalize);
  def(m, "moving_average_step(average, value, decay, updates=None)",
      "What to add to a moving average of `value`.", &moving_average_step);
  def(m, "tensor_diag(diagonal, name=None)",
      "A tensor of twice the rank, with `diagonal` where its two halves of indices agree.",
      &tensor_diag);
  def(m, "tensor_diag_part(input, name=None)", "The inverse of `tensor_diag`.", &tensor_diag_part);
  def(m, "slice_update(x, begin, block)", "`x` with the block that begins at `begin` replaced.",
      &slice_update);
  def(m, "unravel_index(indices, dims, name=None)",
      "The coordinates of positions in a flattened tensor of shape `dims`, one row for each axis.",
      &unravel_index);
  def(m, "image_gradients(image)",
      "Each pixel's difference to the one below it, and to the one on its right.",
      &image::gradients);
  def(m, "sobel_edges(image)",
      "The vertical and the horizontal Sobel filter of each channel, along a new last axis.",
      &image::sobel_edges);
}

}  // namespace ef::python
