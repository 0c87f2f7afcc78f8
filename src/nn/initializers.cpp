#include "eagerflow/nn/initializers.h"

#include <cmath>

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

/// Of a unit normal that is cut off at two standard deviations.
constexpr double kTruncatedNormalStddev = 0.87962566103423978;

Tensor initializer_key(std::optional<int64_t> seed) {
  return seed ? RandomStream(*seed).next_key() : next_random_key();
}

/// Makes the rows of a random matrix, which are no more than its columns, orthonormal. Gram-Schmidt
/// leaves the triangular factor a positive diagonal, so the result is uniformly distributed.
void orthonormalize_rows(double* matrix, int64_t rows, int64_t columns) {
  const auto dot = [&](const double* a, const double* b) {
    constexpr int kLanes = 8;
    double sums[kLanes] = {};
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
    }
    for (; i < columns; ++i) sums[0] += a[i] * b[i];
    double total = 0;
    for (double sum : sums) total += sum;
    return total;
  };
  for (double* row = matrix; row < matrix + rows * columns; row += columns) {
    for (const double* earlier = matrix; earlier < row; earlier += columns) {
      const double overlap = dot(row, earlier);
      for (int64_t i = 0; i < columns; ++i) row[i] -= overlap * earlier[i];
    }
    const double scale = 1 / std::sqrt(dot(row, row));
    for (int64_t i = 0; i < columns; ++i) row[i] *= scale;
  }
}

}  // namespace

Tensor Initializer::operator()(const Shape& shape, DType dtype) {
  if (!overridden(kCallPeer)) return generate(shape, dtype);
  return object_host().call_initializer(peer(), shape, dtype);
}

Tensor Initializer::generate(const Shape& /*shape*/, DType /*dtype*/) {
  fail(ErrorKind::NotImplemented, "{} does not define __call__(shape, dtype).", class_name());
}

Tensor Zeros::generate(const Shape& shape, DType dtype) { return zeros(shape, dtype); }
Tensor Ones::generate(const Shape& shape, DType dtype) { return ones(shape, dtype); }

Tensor Constant::generate(const Shape& shape, DType dtype) {
  const Tensor value = options_.value.as_tensor(dtype);
  return value.size() == shape.size().value() ? reshape(value, shape) : broadcast_to(value, shape);
}

Tensor RandomNormal::generate(const Shape& shape, DType dtype) {
  const auto& [mean, stddev, seed] = options_;
  return random_normal(shape, mean, stddev, dtype, initializer_key(seed));
}

Tensor TruncatedNormal::generate(const Shape& shape, DType dtype) {
  const auto& [mean, stddev, seed] = options_;
  return truncated_normal(shape, mean, stddev, dtype, initializer_key(seed));
}

Tensor RandomUniform::generate(const Shape& shape, DType dtype) {
  const auto& [low, high, seed] = options_;
  return random_uniform(shape, Tensor::scalar(low, dtype), Tensor::scalar(high, dtype), dtype,
                        initializer_key(seed));
}

void VarianceScaling::configure() {
  check_option(*this, options_.scale > 0, "scale", "positive", options_.scale);
  check_choice(*this, "mode", options_.mode, {"fan_in", "fan_out", "fan_avg"});
  if (options_.distribution == "normal") options_.distribution = "truncated_normal";
  check_choice(*this, "distribution", options_.distribution,
               {"truncated_normal", "untruncated_normal", "uniform"});
}

Tensor VarianceScaling::generate(const Shape& shape, DType dtype) {
  const int rank = shape.rank();
  const double window = rank > 2 ? double(shape.subshape(0, rank - 2).size().value()) : 1;
  const double fan_out = rank > 0 ? window * double(shape[-1].value()) : 1;
  const double fan_in = rank > 1 ? window * double(shape[-2].value()) : fan_out;
  const auto& [scale, mode, distribution, seed] = options_;
  const double fan = mode == "fan_in"    ? fan_in
                     : mode == "fan_out" ? fan_out
                                         : (fan_in + fan_out) / 2;
  const double stddev = std::sqrt(scale / std::fmax(1, fan));

  const Tensor key = initializer_key(seed);
  if (distribution == "untruncated_normal") return random_normal(shape, 0, stddev, dtype, key);
  if (distribution == "truncated_normal") {
    return truncated_normal(shape, 0, stddev / kTruncatedNormalStddev, dtype, key);
  }
  const double limit = std::sqrt(3.0) * stddev;
  return random_uniform(shape, -limit, limit, dtype, key);
}

ScalingPreset::ScalingPreset(double scale, const char* mode, const char* distribution,
                             Options options)
    : VarianceScaling({scale, mode, distribution, options.seed}) {}

void ScalingPreset::list_options(FieldList& fields) { fields.add("seed", options_.seed); }

void ScalingPreset::list_attributes(FieldList& fields) {
  fields.add("scale, mode, distribution", options_.scale, options_.mode, options_.distribution);
}

Tensor Orthogonal::generate(const Shape& shape, DType dtype) {
  check_option(*this, shape.rank() >= 2, "shape", "of rank 2 or more", shape);
  const int64_t rows = shape.subshape(0, shape.rank() - 1).size().value();
  const int64_t columns = shape[-1].value();
  const Shape wide = rows < columns ? Shape{rows, columns} : Shape{columns, rows};
  std::vector<double> values =
      random_normal(wide, 0, 1, float32, initializer_key(options_.seed)).to_vector<double>();
  orthonormalize_rows(values.data(), wide[0].value(), wide[1].value());
  const Tensor matrix = cast(constant(values, wide) * options_.gain, dtype);
  return reshape(rows < columns ? matrix : transpose(matrix), shape);
}

Tensor IdentityInitializer::generate(const Shape& shape, DType dtype) {
  check_option(*this, shape.rank() == 2, "shape", "of rank 2", shape);
  return eye(shape[0], shape[1], {}, dtype) * Tensor::scalar(options_.gain, dtype);
}

void register_initializers() {
  register_class<Initializer>("Initializer", "function");
  register_class<Zeros>("Zeros", "zero");
  register_class<Ones>("Ones", "one");
  register_class<Constant>("Constant");
  register_class<RandomNormal>("RandomNormal", "normal");
  register_class<TruncatedNormal>("TruncatedNormal");
  register_class<RandomUniform>("RandomUniform", "uniform");
  register_class<VarianceScaling>("VarianceScaling");
  register_class<GlorotUniform>("GlorotUniform");
  register_class<GlorotNormal>("GlorotNormal");
  register_class<HeUniform>("HeUniform");
  register_class<HeNormal>("HeNormal");
  register_class<LecunUniform>("LecunUniform");
  register_class<LecunNormal>("LecunNormal");
  register_class<Orthogonal>("Orthogonal", "OrthogonalInitializer");
  register_class<IdentityInitializer>("Identity", "IdentityInitializer");
}

}  // namespace ef
