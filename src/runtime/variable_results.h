// The tensors that a program computed from a variable in its own top-level code: outside steps,
// tapes and layers. An op on symbolic tensors would freeze such a value, so graphs refuse it.
#pragma once

#include "runtime/thread_context.h"

namespace ef {

/// Notes a read of a variable.
void note_variable_read(const ThreadContext& context, const Tensor& read);
/// Notes the results of an op that ran at once, if a gradient would lead from them to a variable.
void note_variable_results(const ThreadContext& context, const Primitive& primitive, Inputs inputs,
                           Inputs outputs);
/// Whether the tensor is among the last thousand or more that this thread noted.
bool is_variable_result(const Tensor& tensor);

}  // namespace ef
