// The built-in initializers. One that has a seed gives the same values on every call.
#pragma once

#include "eagerflow/nn/initializer.h"

namespace ef {

class Zeros : public Initializer {
 public:
  Tensor generate(const Shape& shape, DType dtype) override;
};

class Ones : public Initializer {
 public:
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct ConstantOptions {
  /// A number, or numbers that broadcast to the shape or have as many elements.
  Value value = 0.0;
  EF_OPTIONS(value)
};

class Constant : public Configured<ConstantOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct NormalInitializerOptions {
  double mean = 0;
  double stddev = 0.05;
  std::optional<int64_t> seed;
  EF_OPTIONS(mean, stddev, seed)
};

class RandomNormal : public Configured<NormalInitializerOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

class TruncatedNormal : public Configured<NormalInitializerOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct RandomUniformOptions {
  double minval = -0.05;
  double maxval = 0.05;
  std::optional<int64_t> seed;
  EF_OPTIONS(minval, maxval, seed)
};

class RandomUniform : public Configured<RandomUniformOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct VarianceScalingOptions {
  double scale = 1;
  /// "fan_in", "fan_out" or "fan_avg".
  std::string mode = "fan_in";
  /// "truncated_normal", "untruncated_normal" or "uniform".
  std::string distribution = "truncated_normal";
  std::optional<int64_t> seed;
  EF_OPTIONS(scale, mode, distribution, seed)
};

/// Values whose variance is `scale` over the number of a unit's inputs, outputs or their mean.
class VarianceScaling : public Configured<VarianceScalingOptions, Initializer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct SeedOptions {
  std::optional<int64_t> seed;
  EF_OPTIONS(seed)
};

/// VarianceScaling with everything but the seed fixed.
class ScalingPreset : public VarianceScaling {
 public:
  using Options = SeedOptions;
  void list_options(FieldList& fields) override;
  void list_attributes(FieldList& fields) override;

 protected:
  ScalingPreset(double scale, const char* mode, const char* distribution, Options options);
};

struct GlorotUniform : ScalingPreset {
  explicit GlorotUniform(Options options = {}) : ScalingPreset(1, "fan_avg", "uniform", options) {}
};
struct GlorotNormal : ScalingPreset {
  explicit GlorotNormal(Options options = {})
      : ScalingPreset(1, "fan_avg", "truncated_normal", options) {}
};
struct HeUniform : ScalingPreset {
  explicit HeUniform(Options options = {}) : ScalingPreset(2, "fan_in", "uniform", options) {}
};
struct HeNormal : ScalingPreset {
  explicit HeNormal(Options options = {})
      : ScalingPreset(2, "fan_in", "truncated_normal", options) {}
};
struct LecunUniform : ScalingPreset {
  explicit LecunUniform(Options options = {}) : ScalingPreset(1, "fan_in", "uniform", options) {}
};
struct LecunNormal : ScalingPreset {
  explicit LecunNormal(Options options = {})
      : ScalingPreset(1, "fan_in", "truncated_normal", options) {}
};

struct OrthogonalOptions {
  double gain = 1;
  std::optional<int64_t> seed;
  EF_OPTIONS(gain, seed)
};

/// A random matrix with orthonormal rows or columns. All axes but the last count as its rows.
class Orthogonal : public Configured<OrthogonalOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

struct IdentityInitializerOptions {
  double gain = 1;
  EF_OPTIONS(gain)
};

class IdentityInitializer : public Configured<IdentityInitializerOptions, Initializer> {
 public:
  using Configured::Configured;
  Tensor generate(const Shape& shape, DType dtype) override;
};

}  // namespace ef
