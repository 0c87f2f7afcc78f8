// The Example and SequenceExample messages, which most TFRecord files hold.
#pragma once

#include "eagerflow/core/nest.h"

namespace ef::io {

/// Each message has a Nest that stands for it.
enum class Message : uint8_t {
  BytesList,        // a string tensor
  FloatList,        // a float32 tensor
  Int64List,        // an int64 tensor
  Feature,          // any of these, or None
  Features,         // a dict of features
  FeatureList,      // a list of features
  FeatureLists,     // a dict of lists of features
  Example,          // a dict of features, or None
  SequenceExample,  // a pair of Features and FeatureLists; either may be None
};

/// Protocol buffers' wire format. Keys are sorted and tensors flattened.
std::string encode_message(Message message, const Nest& value);
/// Throws InvalidArgument for bytes that are not such a message.
Nest decode_message(Message message, std::string_view bytes);

/// How to read one feature.
struct FeatureSpec {
  enum class Kind : uint8_t {
    FixedLength,  // exactly `shape`
    Sequence,     // any number of blocks of `shape`, padded to the most in a batch
    Sparse,       // any number of values, as a sparse tensor
    Ragged,       // the same, as a ragged tensor; for one example, as a vector
  };

  std::string name;
  /// float32, int64 or string.
  DType dtype = float32;
  Shape shape;
  Kind kind = Kind::FixedLength;
  /// For FixedLength, the value of an example that lacks it. For Sequence, the scalar that pads.
  Tensor default_value;
  /// Whether a feature list may be absent.
  bool allow_missing = true;
};

/// A dict of these features of one serialized Example, or of a vector of them.
Nest parse_example(const Tensor& serialized, std::span<const FeatureSpec> features);
/// A dict of these feature lists of one serialized SequenceExample, each with a first axis of
/// steps. parse_example() reads its context.
Nest parse_feature_lists(const Tensor& serialized, std::span<const FeatureSpec> lists);

}  // namespace ef::io
