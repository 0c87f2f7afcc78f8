// Calls that are the library's own, and so can be written to a file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eagerflow/ops/random.h"
#include "eagerflow/runtime/context.h"

namespace ef {

/// What a call holds besides its name and its inputs.
struct CallSettings {
  std::vector<int64_t> numbers;
  std::vector<std::string> texts;
  TensorType type;
  std::optional<RandomStream> stream;
  /// False if the call runs a function of the host's after all.
  bool complete = true;
};

class DescribedCall : public HostCall {
 public:
  virtual CallSettings settings() const = 0;
};

}  // namespace ef
