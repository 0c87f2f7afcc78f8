// The TensorProto message.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef::io {

std::string encode_tensor(const Tensor& x);
/// Throws InvalidArgument for bytes that are not such a message.
Tensor decode_tensor(std::string_view message);

}  // namespace ef::io
