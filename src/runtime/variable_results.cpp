#include "runtime/variable_results.h"

#include <algorithm>

#include "eagerflow/core/name_scope.h"

namespace ef {
namespace {

/// Ascending, as a thread's ids are.
thread_local std::vector<uint64_t> variable_result_ids;

bool is_top_level(const ThreadContext& context) {
  return context.open_steps == 0 && context.observers.empty() && !NameScope::innermost();
}

void add_variable_result(const Tensor& tensor) {
  constexpr size_t kRemembered = 1024;
  std::vector<uint64_t>& ids = variable_result_ids;
  if (ids.size() == 2 * kRemembered) ids.erase(ids.begin(), ids.begin() + kRemembered);
  ids.push_back(tensor.id());
}

}  // namespace

void note_variable_read(const ThreadContext& context, const Tensor& read) {
  if (is_top_level(context)) add_variable_result(read);
}

void note_variable_results(const ThreadContext& context, const Primitive& primitive, Inputs inputs,
                           Inputs outputs) {
  if (!primitive.gradient || !is_top_level(context)) return;
  if (std::none_of(inputs.begin(), inputs.end(), is_variable_result)) return;
  for (const Tensor& output : outputs) {
    if (is_floating(output.dtype())) add_variable_result(output);
  }
}

bool is_variable_result(const Tensor& tensor) {
  const std::vector<uint64_t>& ids = variable_result_ids;
  return !ids.empty() && tensor.id() <= ids.back() &&
         std::binary_search(ids.begin(), ids.end(), tensor.id());
}

}  // namespace ef
