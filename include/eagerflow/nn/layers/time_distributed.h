#pragma once

#include "eagerflow/nn/layer.h"

namespace ef {

struct TimeDistributedOptions {
  static constexpr int kRequired = 1;
  Handle<Layer> layer;
  EF_OPTIONS(layer)
};

/// Applies a layer to every step of (batch, time, ...) sequences, all steps as one batch.
class TimeDistributed : public Configured<TimeDistributedOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;
};

}  // namespace ef
