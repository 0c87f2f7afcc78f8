// Batch and layer normalisation of float32 matrices whose rows hold one value for each channel.
#pragma once

#include <cstdint>

namespace ef::cpu {

struct ChannelRows {
  const float* x;
  int64_t rows;
  int64_t channels;
};

/// One value for each channel.
struct ChannelStatistics {
  const float* mean;
  const float* variance;
  float epsilon;
};

/// Each channel's sum, then each channel's sum of squares. They are accurate enough to give the
/// variance of values whose mean is far larger than their spread.
void channel_power_sums(ChannelRows in, double* sums);

void batch_norm(ChannelRows in, ChannelStatistics statistics, const float* offset,
                const float* scale, float* y);
void batch_norm_parameter_gradients(ChannelRows in, ChannelStatistics statistics, const float* dy,
                                    float* d_offset, float* d_scale);

/// What the gradient of x needs to know of the whole batch, of which a call may see a part.
struct BatchGradients {
  const float* d_offset;
  const float* d_scale;
  int64_t rows;
};

void batch_norm_input_gradient(ChannelRows in, ChannelStatistics statistics, const float* scale,
                               const float* dy, BatchGradients batch, float* dx);

/// `row_statistics` gets each row's mean and the inverse of its standard deviation.
void layer_norm(ChannelRows in, const float* offset, const float* scale, float epsilon, float* y,
                float* row_statistics);

struct LayerNormGradients {
  float* dx;
  float* d_offset;
  float* d_scale;
};

void layer_norm_gradients(ChannelRows in, const float* scale, const float* row_statistics,
                          const float* dy, LayerNormGradients out);

}  // namespace ef::cpu
