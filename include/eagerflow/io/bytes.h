// Ops between files, byte strings and tensors.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef::io {

/// The file's bytes as a scalar. A decoder that rejects them names the file.
Tensor read_file(const Tensor& path);
/// Replaces the file atomically, and makes missing folders. The result stands for the effect.
Tensor write_file(const Tensor& path, const Tensor& contents);
/// The paths that match any of these shell patterns, sorted. Wildcards skip hidden files.
Tensor matching_files(const Tensor& patterns);

/// Adds a last axis of the numbers that each string's bytes hold. The strings have one length, or
/// are cut or padded with zeros to `fixed_length` bytes.
Tensor decode_raw(const Tensor& bytes, DType dtype, bool little_endian = true,
                  const Dim& fixed_length = none);

/// These use the alphabet with '-' and '_'.
Tensor encode_base64(const Tensor& bytes, bool pad = false);
Tensor decode_base64(const Tensor& text);

/// A scalar that holds a TensorProto message, and back.
Tensor serialize_tensor(const Tensor& x);
Tensor parse_tensor(const Tensor& serialized, DType dtype);

}  // namespace ef::io
