// Pooling over the one, two or three spatial axes of a batch of sequences, images or volumes.
#pragma once

#include "eagerflow/ops/window.h"

namespace ef {

/// `max_pool(x, {.window = {3}, .strides = {2}, .padding = Padding::Same})`.
struct PoolOptions {
  /// One size for all spatial axes, or one for each.
  Shape window = {2};
  /// Likewise; empty means the window's sizes.
  Shape strides;
  Padding padding = Padding::Valid;
  /// For Padding::Explicit: the elements before and after each spatial axis in turn.
  Shape explicit_padding;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// The rank of x (3, 4 or 5) says how many axes are spatial. Padding never wins, and of equal
/// maxima the first gets the gradient.
Tensor max_pool(const Tensor& x, const PoolOptions& options = {});
/// Padding is left out of each mean.
Tensor avg_pool(const Tensor& x, const PoolOptions& options = {});

}  // namespace ef
