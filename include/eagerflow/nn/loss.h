#pragma once

#include <functional>

#include "eagerflow/nn/options.h"

namespace ef {

/// How the weighted losses of a batch become one number.
enum class Reduction : uint8_t {
  SumOverBatchSize,      // their mean
  MeanWithSampleWeight,  // their sum over the sum of the weights
  Sum,
  None,
};
Value to_value(Reduction reduction);
void from_value(const Value& value, Reduction& reduction);

struct LossOptions {
  Reduction reduction = Reduction::SumOverBatchSize;
  std::optional<std::string> name;
  /// What it computes in. The default is floatx().
  std::optional<DType> dtype;
  EF_OPTIONS(reduction, name, dtype)
};

/// A subclass defines call(). The rest casts, weights, masks and reduces.
class Loss : public Object {
 public:
  static constexpr std::string_view kFamily = "losses";
  using CommonOptions = LossOptions;

  explicit Loss(LossOptions options = {}) : common_(std::move(options)) {}

  /// `sample_weight` is a scalar, or covers the leading axes of the losses. The mask that `y_pred`
  /// carries, if any, leaves elements out.
  Tensor operator()(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight = {});
  /// operator(), whatever a peer overrides it with.
  Tensor reduced(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight);
  /// The loss of each example.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred);
  /// call(), once the ranks are matched. A function of the host also takes nests and its own
  /// values.
  virtual Tensor call_nested(const Nest& y_true, const Nest& y_pred);

  std::string name() const;
  Reduction reduction() const { return common_.reduction; }
  DType dtype() const;
  /// Whether it is a loss of the library that no subclass has changed.
  bool is_built_in() const;
  /// The axis along which it expects a probability for each class, if it does.
  virtual std::optional<int> probability_axis() const { return std::nullopt; }

  void list_options(FieldList& fields) override { common_.list_fields(fields); }

 protected:
  /// Whether `y_true` holds class numbers, which call() gets as they are.
  virtual bool takes_class_numbers() const { return false; }
  /// Whether its peer is a function, which has no methods to override.
  virtual bool stands_for_function() const { return false; }

 private:
  bool overrides_method(Method& method) const;
  /// Whether its C++ class is exactly one of those in losses.h.
  bool is_library_class() const;

  LossOptions common_;
};

/// A function of labels and predictions that gives a value for each example.
using PerExample = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

/// A loss from a function: `make<LossFunction>([](auto& y, auto& p) { return abs(y - p); })`.
class LossFunction : public Loss {
 public:
  /// Without a function, it calls its peer.
  explicit LossFunction(PerExample function = {}, LossOptions options = {})
      : Loss(std::move(options)), function_(std::move(function)) {}
  Tensor call(const Tensor& y_true, const Tensor& y_pred) override;
  Tensor call_nested(const Nest& y_true, const Nest& y_pred) override;

 protected:
  bool stands_for_function() const override { return !function_; }

 private:
  PerExample function_;
};

}  // namespace ef
