// Reading protocol buffers, and the Feature message in particular.
#pragma once

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "eagerflow/core/tensor.h"

namespace ef::io {

using Wire = protozero::pbf_wire_type;

inline protozero::pbf_reader wire_reader(std::string_view bytes) {
  return {bytes.data(), bytes.size()};
}

inline std::string_view wire_bytes(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

/// Visits each field `tag` that holds bytes or a message. Like the rest of this file, it throws a
/// protozero::exception if `message` is malformed.
template <class Visit>
void for_each_field(std::string_view message, uint32_t tag, const Visit& visit) {
  protozero::pbf_reader reader = wire_reader(message);
  while (reader.next(tag, Wire::length_delimited)) visit(wire_bytes(reader));
}

/// The last such field, or no bytes.
std::string_view last_field(std::string_view message, uint32_t tag);
/// Visits the entries of a message whose field 1 maps strings to messages.
void for_each_entry(std::string_view message,
                    FunctionRef<void(std::string_view key, std::string_view value)> visit);
/// Appends the numbers of a repeated field, packed or not.
void append_varints(std::string_view message, uint32_t tag, std::vector<int64_t>& out);
/// The same for numbers of 4 or 8 bytes, whose bytes are appended.
void append_fixed(std::string_view message, uint32_t tag, size_t size, std::string& out);

/// Feature's field i + 1 is a list of this dtype.
inline constexpr DType kFeatureDTypes[] = {DType::String, float32, int64};

/// The list that a Feature holds.
struct ListMessage {
  DType dtype;
  std::string_view bytes;
};
std::optional<ListMessage> list_in_feature(std::string_view feature);

/// The values of any number of lists of one dtype. Strings point into the messages.
class ListValues {
 public:
  explicit ListValues(DType dtype) : dtype_(dtype) {}

  void append(std::string_view list);
  int64_t count() const;
  const char* data() const;
  Tensor tensor(const Shape& shape) const { return Tensor::copy_of(dtype_, shape, data()); }

 private:
  DType dtype_;
  std::vector<std::string_view> strings_;
  std::vector<int64_t> integers_;
  std::string floats_;
};

}  // namespace ef::io
