// Running host code, and other effects, now or whenever a graph runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "eagerflow/runtime/context.h"

namespace ef {

/// Runs `call` now or, if an op on `inputs` would become a node, adds one that tapes see. Either
/// way the call runs eagerly with no graph current, and the ops inside it are differentiated.
/// A call with no outputs gives, as a node, one bool by which it can be fetched.
Outputs call_host(const Ref<HostCall>& call, Inputs inputs, const OutputTypes& outputs);
/// The same for a C++ function. Its results are checked against `outputs`.
Outputs call_host(std::function<Outputs(Inputs)> function, Inputs inputs,
                  const OutputTypes& outputs);

// Each of the following returns, in a graph, the tensor that fetches it; otherwise no tensor.

struct PrintOptions {
  /// The number of elements shown at each end of a long axis; -1 shows all.
  int summarize = 3;
  bool to_error_stream = true;
  /// Whether a string scalar is shown in quotes, as the elements of larger tensors are.
  bool quote_strings = true;
  /// If set, takes the text in place of the stream.
  std::function<void(std::string_view)> write;
};
/// Writes pieces[0], tensors[0], pieces[1], ... There is one more piece than tensors.
Tensor print(std::vector<std::string> pieces, Inputs tensors, const PrintOptions& options = {});
/// Throws InvalidArgument, showing `data`, unless every element of `condition` is true.
Tensor assert_that(const Tensor& condition, Inputs data = {}, int summarize = 3);
/// Computes all of `tensors`.
Tensor group(Inputs tensors);

}  // namespace ef
