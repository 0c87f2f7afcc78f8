// Batch and layer normalisation of float32 and float64 matrices whose rows hold one value for each
// channel.
#pragma once

#include <cstdint>

namespace ef::cpu {

template <class T>
struct ChannelRows {
  const T* x;
  int64_t rows;
  int64_t channels;
};

/// One value for each channel.
template <class T>
struct ChannelStatistics {
  const T* mean;
  const T* variance;
  T epsilon;
};

/// Each channel's sum, then each channel's sum of squares. They are accurate enough to give the
/// variance of values whose mean is far larger than their spread.
void channel_power_sums(ChannelRows<float> in, double* sums);

template <class T>
void batch_norm(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* offset, const T* scale,
                T* y);
template <class T>
void batch_norm_parameter_gradients(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* dy,
                                    T* d_offset, T* d_scale);

/// What the gradient of x needs to know of the whole batch, of which a call may see a part.
template <class T>
struct BatchGradients {
  const T* d_offset;
  const T* d_scale;
  int64_t rows;
};

template <class T>
void batch_norm_input_gradient(ChannelRows<T> in, ChannelStatistics<T> statistics, const T* scale,
                               const T* dy, BatchGradients<T> batch, T* dx);

/// `row_statistics` gets each row's mean and the inverse of its standard deviation.
template <class T>
void layer_norm(ChannelRows<T> in, const T* offset, const T* scale, T epsilon, T* y,
                T* row_statistics);

template <class T>
struct LayerNormGradients {
  T* dx;
  T* d_offset;
  T* d_scale;
};

template <class T>
void layer_norm_gradients(ChannelRows<T> in, const T* scale, const T* row_statistics, const T* dy,
                          LayerNormGradients<T> out);

}  // namespace ef::cpu
