// The built-in losses. Each function averages over the last axis, or consumes the axis of the
// classes, and so gives a value for each example. Each class weights and reduces those.
#pragma once

#include "eagerflow/nn/loss.h"
#include "eagerflow/ops/reduce.h"

namespace ef::losses {

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred);
/// Quadratic up to an error of `delta`, and linear beyond.
Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta = 1);
Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred);
Tensor poisson(const Tensor& y_true, const Tensor& y_pred);
Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred);
/// The negative of the cosine, so that a lower value is better.
Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, int axis = -1);
/// Labels are -1 or 1. If all are 0 or 1, 0 stands for -1.
Tensor hinge(const Tensor& y_true, const Tensor& y_pred);
Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred);
Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred);

// A cross-entropy of the output of softmax() or sigmoid() is computed from that op's logits.

struct CrossentropyOptions {
  bool from_logits = false;
  /// Moves this share of each label to the uniform distribution.
  double label_smoothing = 0;
  int axis = -1;
  EF_OPTIONS(from_logits, label_smoothing, axis)
};
Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                           const CrossentropyOptions& options = {});
Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                const CrossentropyOptions& options = {});

struct SparseCrossentropyOptions {
  bool from_logits = false;
  /// A label whose elements are masked out.
  std::optional<int64_t> ignore_class;
  int axis = -1;
  double label_smoothing = 0;
  EF_OPTIONS(from_logits, ignore_class, axis, label_smoothing)
};
/// `y_true` holds class numbers. One that is out of range raises InvalidArgument at the call.
Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                       const SparseCrossentropyOptions& options = {});

struct FocalCrossentropyOptions {
  /// Weights class 1 by `alpha` and class 0 by 1 - `alpha`.
  bool apply_class_balancing = false;
  double alpha = 0.25;
  /// The higher it is, the less the examples that are already right count.
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  int axis = -1;
  EF_OPTIONS(apply_class_balancing, alpha, gamma, from_logits, label_smoothing, axis)
};
Tensor binary_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                 const FocalCrossentropyOptions& options = {});

struct CategoricalFocalOptions {
  /// One weight, or one for each class.
  Value alpha = 0.25;
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  int axis = -1;
  EF_OPTIONS(alpha, gamma, from_logits, label_smoothing, axis)
};
Tensor categorical_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                      const CategoricalFocalOptions& options = {});

/// 1 minus the overlap of two masks, in which a false yes counts `alpha` and a false no `beta`.
Tensor tversky(const Tensor& y_true, const Tensor& y_pred, double alpha = 0.5, double beta = 0.5,
               Axes axes = {});
/// 1 minus twice the intersection of two masks over the sum of their sizes.
Tensor dice(const Tensor& y_true, const Tensor& y_pred, Axes axes = {});

/// The class for a function that has no options.
template <Tensor (*Function)(const Tensor&, const Tensor&)>
class LossOf : public Loss {
 public:
  using Options = LossOptions;
  using Loss::Loss;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override {
    return Function(y_true, y_pred);
  }
};

using MeanSquaredError = LossOf<mean_squared_error>;
using MeanAbsoluteError = LossOf<mean_absolute_error>;
using MeanAbsolutePercentageError = LossOf<mean_absolute_percentage_error>;
using MeanSquaredLogarithmicError = LossOf<mean_squared_logarithmic_error>;
using LogCosh = LossOf<log_cosh>;
using Poisson = LossOf<poisson>;
using KLDivergence = LossOf<kl_divergence>;
using Hinge = LossOf<hinge>;
using SquaredHinge = LossOf<squared_hinge>;
using CategoricalHinge = LossOf<categorical_hinge>;

struct HuberOptions {
  double delta = 1;
  EF_OPTIONS(delta)
};

class Huber : public Configured<HuberOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
};

struct CosineSimilarityOptions {
  int axis = -1;
  EF_OPTIONS(axis)
};

class CosineSimilarity : public Configured<CosineSimilarityOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
};

class BinaryCrossentropy : public Configured<CrossentropyOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
};

class BinaryFocalCrossentropy : public Configured<FocalCrossentropyOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
};

class CategoricalCrossentropy : public Configured<CrossentropyOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
  std::optional<int> probability_axis() const override;
};

class CategoricalFocalCrossentropy : public Configured<CategoricalFocalOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
  std::optional<int> probability_axis() const override;
};

class SparseCategoricalCrossentropy : public Configured<SparseCrossentropyOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
  std::optional<int> probability_axis() const override;

 protected:
  bool takes_class_numbers() const override { return true; }
};

struct TverskyOptions {
  double alpha = 0.5;
  double beta = 0.5;
  /// The axes of one mask. The default is all, the batch included.
  std::optional<AxisList> axis;
  EF_OPTIONS(alpha, beta, axis)
};

class Tversky : public Configured<TverskyOptions, Loss> {
 public:
  using Configured::Configured;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
};

class Dice : public Tversky {
 public:
  using Tversky::Tversky;
  void list_options(FieldList& fields) override;
};

}  // namespace ef::losses
