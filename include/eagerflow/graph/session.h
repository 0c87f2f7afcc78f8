#pragma once

#include <memory>
#include <vector>

#include "eagerflow/runtime/primitive.h"

namespace ef {

/// Computes tensors of a graph from the values that are fed to others. It keeps a program for each
/// recent choice of fetched and fed tensors, and runs it in a step.
///
///     ef::Tensor x = ef::placeholder({ef::float32, {ef::none}});
///     ef::Tensor y = ef::reduce_sum(x * x);
///     ef::Tensor value = ef::Session().run({y}, {x}, {ef::constant({1.f, 2.f})})[0];
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Any tensor of the graph may be fed, a constant too. Only what the fetches need is run.
  std::vector<Tensor> run(const std::vector<Tensor>& fetches, const std::vector<Tensor>& fed = {},
                          const std::vector<Tensor>& values = {});

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace ef
