// The built-in regularizers.
#pragma once

#include "eagerflow/nn/initializer.h"

namespace ef {

struct L1L2Options {
  double l1 = 0;
  double l2 = 0;
  EF_OPTIONS(l1, l2)
};

/// l1 * sum(|x|) + l2 * sum(x * x).
class L1L2 : public Configured<L1L2Options, Regularizer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor penalty(const Tensor& x) override;
};

struct L1Options {
  double l1 = 0.01;
};

class L1 : public L1L2 {
 public:
  using Options = L1Options;
  explicit L1(Options options = {}) : L1L2({.l1 = options.l1}) {}
  void list_options(FieldList& fields) override { fields.add("l1", options_.l1); }
};

struct L2Options {
  double l2 = 0.01;
};

class L2 : public L1L2 {
 public:
  using Options = L2Options;
  explicit L2(Options options = {}) : L1L2({.l2 = options.l2}) {}
  void list_options(FieldList& fields) override { fields.add("l2", options_.l2); }
};

struct OrthogonalRegularizerOptions {
  double factor = 0.01;
  /// "rows" or "columns".
  std::string mode = "rows";
  EF_OPTIONS(factor, mode)
};

/// `factor` times the mean absolute cosine between a matrix's different rows, or columns.
class OrthogonalRegularizer : public Configured<OrthogonalRegularizerOptions, Regularizer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor penalty(const Tensor& x) override;
};

}  // namespace ef
