// Passes over normal weights whose scale is `softplus(raw) + FLT_EPSILON`, on the calling thread.
#pragma once

#include <cstdint>

namespace ef::cpu {

/// Writes `scale * normal`, and returns the weights' KL divergence from standard normals.
double mean_field_noise(const float* loc, const float* raw, const float* normal, int64_t count,
                        float* noise);

/// The gradient of `raw`, given those of the noise and of the divergence.
void mean_field_gradient(const float* raw, const float* noise, const float* noise_gradient,
                         float divergence_gradient, int64_t count, float* raw_gradient);

}  // namespace ef::cpu
