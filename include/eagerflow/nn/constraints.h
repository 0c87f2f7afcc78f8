// The built-in constraints. A norm is taken over `axis`: for a dense kernel, 0 is each unit's
// inputs.
#pragma once

#include "eagerflow/nn/initializer.h"

namespace ef {

class NonNeg : public Constraint {
 public:
  Tensor project(const Tensor& weight) override;
};

struct MaxNormOptions {
  double max_value = 2;
  AxisList axis = 0;
  EF_OPTIONS(max_value, axis)
};

class MaxNorm : public Configured<MaxNormOptions, Constraint> {
 public:
  using Configured::Configured;
  Tensor project(const Tensor& weight) override;
};

struct UnitNormOptions {
  AxisList axis = 0;
  EF_OPTIONS(axis)
};

class UnitNorm : public Configured<UnitNormOptions, Constraint> {
 public:
  using Configured::Configured;
  Tensor project(const Tensor& weight) override;
};

struct MinMaxNormOptions {
  double min_value = 0;
  double max_value = 1;
  /// The share of the way to the allowed range that each update goes.
  double rate = 1;
  AxisList axis = 0;
  EF_OPTIONS(min_value, max_value, rate, axis)
};

class MinMaxNorm : public Configured<MinMaxNormOptions, Constraint> {
 public:
  using Configured::Configured;
  Tensor project(const Tensor& weight) override;
};

}  // namespace ef
