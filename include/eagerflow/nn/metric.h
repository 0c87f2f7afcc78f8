// A metric sums up batches in variables, so updating it inside a step reads no value.
#pragma once

#include "eagerflow/nn/loss.h"
#include "eagerflow/nn/module.h"

namespace ef {

struct MetricOptions {
  std::optional<std::string> name;
  /// Of its state and its result. The default is floatx().
  std::optional<DType> dtype;
};

/// A subclass makes its state with add_state(), and defines update_state() and result().
class Metric : public Module {
 public:
  static constexpr std::string_view kFamily = "metrics";
  using CommonOptions = MetricOptions;

  explicit Metric(MetricOptions options = {});

  virtual void update_state(const Tensor& y_true, const Tensor& y_pred,
                            const Tensor& sample_weight = {});
  /// A tensor, or a dict of them.
  virtual Nest result();
  /// The default sets every variable to zero.
  virtual void reset_state();
  /// update_state(), for arguments that may be nested or be values of the host.
  virtual void update_nested(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight);

  // The same three, or what a peer overrides them with.
  void update(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight = {});
  Nest value();
  void reset();

  /// A new metric of this class with these options, under another name.
  virtual Handle<Metric> clone(std::string name);

  DType dtype() const;
  /// Whether a higher result is a better one, if that is known.
  virtual std::optional<bool> higher_is_better() const { return std::nullopt; }
  /// Whether it is a cross-entropy that expects a probability for each class.
  virtual bool expects_probabilities() const { return false; }

  bool contributes_variables() const override { return false; }
  void list_options(FieldList& fields) override;
  void configure() override;

 protected:
  /// Configures a metric that make() did not make, or whose peer skipped its constructor.
  void ensure_configured();
  /// A variable of zeros, by default of dtype().
  Variable add_state(std::string name, const Shape& shape = Shape(),
                     std::optional<DType> type = std::nullopt);
  /// Unless it has a name, gives it that of its built-in class, not made unique.
  void take_class_name();
  bool sorts_attributes() const override { return false; }
  std::string default_name() const override { return unique_name(Module::default_name()); }

 private:
  std::optional<DType> dtype_;
  bool configured_ = false;
};

/// The metrics that are members of a module, or of the modules inside it.
std::vector<Handle<Metric>> member_metrics(const Module& module);

namespace metrics {

/// The weighted sum of all the values that it was given.
class Sum : public Metric {
 public:
  using Options = MetricOptions;
  using Metric::Metric;

  /// `sample_weight` is a scalar, or covers the leading axes of `values`.
  virtual void add_values(const Tensor& values, const Tensor& sample_weight = {});
  Nest result() override;
  void configure() override;
  EF_ATTRIBUTES(Metric, total_, count_)

 protected:
  /// Whether each example counts as the mean of its values rather than as their sum.
  virtual bool averages() const { return false; }

  Variable total_;
  Variable count_;
};

/// The weighted mean of all the values that it was given.
class Mean : public Sum {
 public:
  using Sum::Sum;
  Nest result() override;

 protected:
  bool averages() const override { return true; }
};

/// The mean of a value that a subclass computes for each example. Masked elements do not count.
class MeanMetric : public Mean {
 public:
  using Mean::Mean;
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;

 protected:
  virtual Tensor per_example(const Tensor& y_true, const Tensor& y_pred) = 0;
  /// Adds `values`, but for those that they or `y_pred` mask.
  void add_unmasked(const Tensor& values, const Nest& y_pred, const Tensor& sample_weight);
};

struct MeanMetricWrapperOptions {
  static constexpr int kRequired = 1;
  /// A loss, or a function of the host.
  Handle<Loss> fn;
  EF_OPTIONS(fn)
};

/// The mean of a loss or a function: `make<MeanMetricWrapper>(function, "error")`.
class MeanMetricWrapper : public Configured<MeanMetricWrapperOptions, MeanMetric> {
 public:
  using Configured::Configured;
  MeanMetricWrapper(PerExample function, std::string name);

  Handle<Metric> clone(std::string name) override;
  void configure() override;
  bool expects_probabilities() const override;

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
  void update_nested(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight) override;

 private:
  Tensor evaluate(const Nest& y_true, const Nest& y_pred);
};

}  // namespace metrics
}  // namespace ef
