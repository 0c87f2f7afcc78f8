// For primitives that drop elements. They take a random key, and the rate as a float64 scalar.
#pragma once

#include "cpu/dropout.h"
#include "eagerflow/core/tensor.h"

namespace ef {

void check_dropout_rate(std::string_view op, double rate);
void check_dropout_operands(std::string_view op, const Tensor& key, const Tensor& rate);

inline cpu::DropoutMask dropout_mask_of(const View& key, const View& rate) {
  return {cpu::RandomKey::of(key), *rate.as<const double>()};
}

}  // namespace ef
