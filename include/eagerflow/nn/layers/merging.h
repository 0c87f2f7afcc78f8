// Layers that make one tensor of a list: `make<Add>()(Nest{a, b})`.
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/ops/math.h"

namespace ef {

/// Combines its inputs element by element. An input of lower rank gains axes after its batch axis.
class Merge : public MaskPassingLayer {
 public:
  using MaskPassingLayer::MaskPassingLayer;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  /// A step is kept if any input keeps it.
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;

 protected:
  virtual Tensor combine(const Tensor& a, const Tensor& b) const = 0;
  /// call() with `neutral` in place of each masked step, and `otherwise` where all are masked.
  Tensor combine_unmasked(const Nest& inputs, const CallOptions& options, double neutral,
                          Operand otherwise);
};

class Add : public Merge {
 public:
  using Merge::Merge;

 protected:
  Tensor combine(const Tensor& a, const Tensor& b) const override;
};

class Average : public Add {
 public:
  using Add::Add;
  Nest call(const Nest& inputs, const CallOptions& options) override;
};

/// Takes exactly two inputs.
class Subtract : public Merge {
 public:
  using Merge::Merge;
  Nest call(const Nest& inputs, const CallOptions& options) override;

 protected:
  Tensor combine(const Tensor& a, const Tensor& b) const override;
};

/// Leaves masked steps out. A step that every input masks is 0.
class Multiply : public Merge {
 public:
  using Merge::Merge;
  Nest call(const Nest& inputs, const CallOptions& options) override;

 protected:
  Tensor combine(const Tensor& a, const Tensor& b) const override;
};

/// Leaves masked steps out, as Minimum does. A step that every input masks is the first input's.
class Maximum : public Merge {
 public:
  using Merge::Merge;
  Nest call(const Nest& inputs, const CallOptions& options) override;

 protected:
  Tensor combine(const Tensor& a, const Tensor& b) const override;
};

class Minimum : public Merge {
 public:
  using Merge::Merge;
  Nest call(const Nest& inputs, const CallOptions& options) override;

 protected:
  Tensor combine(const Tensor& a, const Tensor& b) const override;
};

struct ConcatenateOptions {
  int axis = -1;
  EF_OPTIONS(axis)
};

class Concatenate : public Configured<ConcatenateOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;
};

struct DotOptions {
  static constexpr int kRequired = 1;
  /// The axis to sum over in both inputs, or one for each.
  AxisList axes;
  /// Whether to give the cosine instead.
  bool normalize = false;
  EF_OPTIONS(axes, normalize)
};

/// The dot product of two inputs, example by example.
class Dot : public Configured<DotOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
};

}  // namespace ef
