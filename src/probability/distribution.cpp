// A public method, such as mean(), is the peer's if the peer replaces it. Otherwise it comes from a
// formula: the peer's hook (`_mean`), the C++ class's compute(), or a related quantity's formula.
#include "eagerflow/core/attachment.h"
#include "eagerflow/graph/host_call.h"
#include "probability/distribution_options.h"
#include "probability/formulas.h"

namespace ef {
namespace {

using Quantity = Distribution::Quantity;

struct QuantityMethods {
  Method whole;
  Method hook;
};

/// In the order of Quantity.
constinit QuantityMethods quantity_methods[] = {
    {{"log_prob"}, {"_log_prob"}},
    {{"prob"}, {"_prob"}},
    {{"log_cdf"}, {"_log_cdf"}},
    {{"cdf"}, {"_cdf"}},
    {{"log_survival_function"}, {"_log_survival_function"}},
    {{"survival_function"}, {"_survival_function"}},
    {{"quantile"}, {"_quantile"}},
    {{"mean"}, {"_mean"}},
    {{"variance"}, {"_variance"}},
    {{"stddev"}, {"_stddev"}},
    {{"mode"}, {"_mode"}},
    {{"entropy"}, {"_entropy"}},
    {{"covariance"}, {"_covariance"}},
};
constinit Method kSampleMethod{"sample"};
constinit Method kSampleHook{"_sample_n"};
constinit Method kBatchShapeHooks[] = {{"_batch_shape"}, {"_batch_shape_tensor"}};
constinit Method kEventShapeHooks[] = {{"_event_shape"}, {"_event_shape_tensor"}};
/// Takes both distributions, and gives None unless the user registered a formula for them.
constinit Method kRegisteredDivergence{"_registered_kl"};

QuantityMethods& methods_of(Quantity quantity) {
  return quantity_methods[static_cast<int>(quantity)];
}

bool takes_value(Quantity quantity) { return quantity < Quantity::Mean; }

Tensor ask_peer(const Distribution& distribution, Method& method, const Tensor& x) {
  return (x.defined() ? distribution.call_peer_for_tensors(method, {x})
                      : distribution.call_peer_for_tensors(method, {}))
      .tensor();
}

std::optional<Shape> shape_from_peer(const Distribution& distribution, std::span<Method> hooks) {
  for (Method& hook : hooks) {
    if (distribution.overridden(hook)) return distribution.call_peer(hook, {}).as_shape();
  }
  return std::nullopt;
}

struct DistributionAttachment final : Attachment {
  explicit DistributionAttachment(Handle<Distribution> held) : distribution(std::move(held)) {}
  Handle<Distribution> distribution;
};

}  // namespace

Distribution::Distribution(DistributionOptions options)
    : Module(options.name.value_or("")),
      validate_args_(options.validate_args),
      allow_nan_stats_(options.allow_nan_stats) {
  register_probability_classes();
}

void Distribution::list_options(FieldList& fields) {
  fields.add("validate_args, allow_nan_stats, name", validate_args_, allow_nan_stats_, name_);
}

void Distribution::list_attributes(FieldList& fields) { fields.add("_sample_dtype", dtype_); }

void Distribution::adopt_parameters(std::initializer_list<Parameter*> parameters, bool floating) {
  std::optional<DType> common;
  for (const Parameter* parameter : parameters) {
    const std::optional<DType> own = parameter->dtype();
    if (!common && own && (!floating || is_floating(*own))) common = own;
  }
  parameter_dtype_ = dtype_ = common.value_or(float32);
  for (Parameter* parameter : parameters) {
    parameter->settle(dtype_);
    if (parameter->dtype().value_or(dtype_) != dtype_) {
      fail(ErrorKind::Type, "{}: the parameters must share a dtype, but they are {} and {}.",
           class_name(), dtype_, *parameter->dtype());
    }
    parameter->track_in(*this);
  }
  finish_configuring();
}

void Distribution::adopt_distribution(const Handle<Distribution>& inner, std::string_view option) {
  if (!inner) fail(ErrorKind::Value, "{} needs a `{}`.", class_name(), option);
  dtype_ = track(inner).dtype();
  finish_configuring();
}

void Distribution::ensure_configured() {
  if (configured_ || is_shared()) return;
  configure();
  configured_ = true;
}

void Distribution::finish_configuring() {
  configured_ = true;
  if (!name_) name_ = class_name();
  Module::configure();
  try {
    compute_batch_shape();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::InvalidArgument) throw;
    throw Error(ErrorKind::Value, error.what());
  }
  if (validate_args_) check_parameters();
}

void Distribution::require(const Tensor& condition, std::string_view what) const {
  if (!condition.is_symbolic() && reduce_all(condition).item<bool>()) return;
  const std::string message = fmt::format("{}: {}.", class_name(), what);
  if (!condition.is_symbolic()) fail("{}", message);
  const Tensor data[] = {constant(std::string_view(message))};
  assert_that(condition, data);
}

Tensor Distribution::where_defined(const Tensor& defined, const Tensor& statistic,
                                   std::string_view what) const {
  if (!allow_nan_stats_) require(defined, what);
  return where(defined, statistic, std::numeric_limits<double>::quiet_NaN());
}

Shape Distribution::batch_shape() {
  ensure_configured();
  const std::optional<Shape> given = shape_from_peer(*this, kBatchShapeHooks);
  return given ? *given : compute_batch_shape();
}

Shape Distribution::event_shape() {
  ensure_configured();
  const std::optional<Shape> given = shape_from_peer(*this, kEventShapeHooks);
  return given ? *given : compute_event_shape();
}

Shape Distribution::whole_shape(const Shape& sample_shape) {
  return joined(joined(sample_shape, batch_shape()), event_shape());
}

Tensor Distribution::key_for(const Value& seed) {
  if (seed.is_none()) return next_random_key();
  if (seed.is_number()) return next_random_key(seed.as_integer());
  return random_key(seed.as_tensor(int64));
}

Tensor Distribution::sample(const Shape& sample_shape, const Value& seed) {
  ensure_configured();
  if (!overridden(kSampleMethod)) return DistributionHost::sample(*this, sample_shape, seed);
  return call_peer_for_tensors(kSampleMethod, {sample_shape, seed}).tensor();
}

Tensor Distribution::draw(const Shape& /*sample_shape*/, const Value& /*seed*/) {
  fail(ErrorKind::NotImplemented, "sample is not implemented for {}.", class_name());
}

Tensor Distribution::evaluate(Quantity quantity, const Tensor& x) {
  ensure_configured();
  Method& method = methods_of(quantity).whole;
  return overridden(method) ? ask_peer(*this, method, x)
                            : DistributionHost::evaluate(*this, quantity, x);
}

Tensor Distribution::own_formula(Quantity quantity, const Tensor& x) {
  Method& hook = methods_of(quantity).hook;
  return overridden(hook) ? ask_peer(*this, hook, x)
                          : DistributionHost::compute(*this, quantity, x);
}

Tensor Distribution::derived_formula(Quantity quantity, const Tensor& x) {
  using enum Quantity;
  struct Derivation {
    Quantity wanted, source;
    Tensor (*convert)(const Tensor&);
  };
  static constexpr Derivation kDerivations[] = {
      {LogProb, Prob, &log},
      {Prob, LogProb, &exp},
      {LogCdf, Cdf, &log},
      {Cdf, LogCdf, &exp},
      {LogSurvivalFunction, SurvivalFunction, &log},
      {LogSurvivalFunction, Cdf, [](const Tensor& cdf) { return log1p(-cdf); }},
      {SurvivalFunction, LogSurvivalFunction, &exp},
      {SurvivalFunction, Cdf, [](const Tensor& cdf) { return 1 - cdf; }},
      {SurvivalFunction, LogCdf, [](const Tensor& log_cdf) { return -expm1(log_cdf); }},
      {Variance, Stddev, &square},
      {Stddev, Variance, &sqrt},
  };
  for (const auto& [wanted, source, convert] : kDerivations) {
    if (wanted != quantity) continue;
    if (const Tensor known = own_formula(source, x); known.defined()) return convert(known);
  }
  fail(ErrorKind::NotImplemented, "{} is not implemented for {}.", methods_of(quantity).whole.name,
       class_name());
}

Tensor DistributionHost::evaluate(Distribution& distribution, Quantity quantity, const Tensor& x) {
  if (takes_value(quantity) != x.defined()) {
    fail(ErrorKind::Type, "{} takes {} value.", methods_of(quantity).whole.name,
         x.defined() ? "no" : "a");
  }
  if (distribution.validate_args_) {
    distribution.check_parameters();
    if (quantity < Quantity::Quantile) distribution.check_support(x);
  }
  const Tensor result = distribution.own_formula(quantity, x);
  return result.defined() ? result : distribution.derived_formula(quantity, x);
}

Tensor DistributionHost::compute(Distribution& distribution, Quantity quantity, const Tensor& x) {
  if (takes_value(quantity)) {
    if (!x.defined()) fail(ErrorKind::Type, "{} takes a value.", methods_of(quantity).whole.name);
    return distribution.compute(quantity,
                                cast(x, distribution.parameter_dtype_.value_or(x.dtype())));
  }
  const Tensor statistic = distribution.compute(quantity, {});
  if (!statistic.defined()) return statistic;
  if (quantity == Quantity::Entropy) return widened_to(statistic, distribution.batch_shape());
  const Shape shape = distribution.whole_shape({});
  if (quantity != Quantity::Covariance) return widened_to(statistic, shape);
  return widened_to(statistic, joined(shape, distribution.event_shape()));
}

Tensor DistributionHost::sample(Distribution& distribution, const Shape& sample_shape,
                                const Value& seed) {
  for (const int64_t size : sample_shape.values()) {
    if (size < 0 && size != Dim::kUnknown) fail("sample: {} has a negative size.", sample_shape);
  }
  if (distribution.validate_args_) distribution.check_parameters();
  if (!distribution.overridden(kSampleHook)) return distribution.draw(sample_shape, seed);
  const Dim count = sample_shape.size();
  const Value number = count.known() ? Value(count.value()) : Value(dim_tensor(count));
  const Tensor rows = distribution.call_peer_for_tensors(kSampleHook, {number, seed}).tensor();
  if (rows.rank() == 0) fail(ErrorKind::Value, "_sample_n must give n samples along a first axis.");
  return reshape(rows, joined(sample_shape, rows.shape().subshape(1, rows.rank())));
}

Tensor DistributionHost::draw(Distribution& distribution, const Shape& sample_shape,
                              const Value& seed) {
  return distribution.draw(sample_shape, seed);
}

Quantity DistributionHost::quantity_named(std::string_view name) {
  for (size_t i = 0; i < std::size(quantity_methods); ++i) {
    if (name == quantity_methods[i].whole.name) return static_cast<Quantity>(i);
  }
  fail(ErrorKind::Value, "A distribution has no quantity '{}'.", name);
}

Tensor kl_divergence(Distribution& a, Distribution& b, bool allow_nan_stats) {
  a.ensure_configured();
  b.ensure_configured();
  Tensor divergence;
  for (Distribution* side : {&a, &b}) {
    if (side->validate_args_) side->check_parameters();
    if (divergence.defined() || !side->overridden(kRegisteredDivergence)) continue;
    const Nest result = side->call_peer_for_tensors(kRegisteredDivergence, {Handle(a), Handle(b)});
    if (!result.is_none()) divergence = result.tensor();
  }
  if (!divergence.defined()) divergence = a.divergence_to(b);
  if (!divergence.defined()) {
    fail(ErrorKind::NotImplemented,
         "There is no formula for KL({} || {}). Register one, or estimate it from samples.",
         a.class_name(), b.class_name());
  }
  if (!allow_nan_stats) a.require(!is_nan(divergence), "the KL divergence is NaN");
  return divergence;
}

Tensor with_distribution(Tensor value, Handle<Distribution> distribution) {
  attach(value, make_ref<DistributionAttachment>(std::move(distribution)));
  return value;
}

Handle<Distribution> distribution_of(const Tensor& tensor) {
  const Ref<Attachment> attachment = attachment_of(tensor);
  const auto* holder = dynamic_cast<const DistributionAttachment*>(attachment.get());
  return holder ? holder->distribution : nullptr;
}

void from_value(const Value& value, Handle<Distribution>& field) {
  if (value.kind() == Value::Kind::Tensors) {
    field = carried_distribution(value.as_nest().tensor(), "This");
    return;
  }
  if (!value.is_none() && !dynamic_cast<Distribution*>(value.object().object())) {
    fail(ErrorKind::Type, "expected a distribution, but got {}.", to_string(value));
  }
  field = Handle<Distribution>::unchecked(value.object());
}

}  // namespace ef
