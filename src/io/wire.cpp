#include "io/wire.h"

namespace ef::io {

std::string_view last_field(std::string_view message, uint32_t tag) {
  std::string_view last = "";
  for_each_field(message, tag, [&](std::string_view field) { last = field; });
  return last;
}

void for_each_entry(std::string_view message,
                    FunctionRef<void(std::string_view key, std::string_view value)> visit) {
  for_each_field(message, 1, [&](std::string_view entry) {
    visit(last_field(entry, 1), last_field(entry, 2));
  });
}

void append_varints(std::string_view message, uint32_t tag, std::vector<int64_t>& out) {
  for (protozero::pbf_reader reader = wire_reader(message); reader.next(tag);) {
    if (reader.wire_type() == Wire::length_delimited) {
      const std::string_view packed = wire_bytes(reader);
      const char* const end = packed.data() + packed.size();
      for (const char* at = packed.data(); at != end;) {
        out.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
      }
    } else if (reader.wire_type() == Wire::varint) {
      out.push_back(reader.get_int64());
    } else {
      throw protozero::unknown_pbf_wire_type_exception();
    }
  }
}

void append_fixed(std::string_view message, uint32_t tag, size_t size, std::string& out) {
  for (protozero::pbf_reader reader = wire_reader(message); reader.next(tag);) {
    if (reader.wire_type() == Wire::length_delimited) {
      const std::string_view packed = wire_bytes(reader);
      if (packed.size() % size != 0) throw protozero::invalid_length_exception();
      out += packed;
    } else if (reader.wire_type() == (size == 4 ? Wire::fixed32 : Wire::fixed64)) {
      const uint64_t bits = size == 4 ? reader.get_fixed32() : reader.get_fixed64();
      out.append(reinterpret_cast<const char*>(&bits), size);
    } else {
      throw protozero::unknown_pbf_wire_type_exception();
    }
  }
}

std::optional<ListMessage> list_in_feature(std::string_view feature) {
  std::optional<ListMessage> list;
  for (protozero::pbf_reader reader = wire_reader(feature); reader.next();) {
    if (reader.tag() <= std::size(kFeatureDTypes) && reader.wire_type() == Wire::length_delimited) {
      list = {kFeatureDTypes[reader.tag() - 1], wire_bytes(reader)};
    } else {
      reader.skip();
    }
  }
  return list;
}

void ListValues::append(std::string_view list) {
  if (dtype_ == float32) return append_fixed(list, 1, sizeof(float), floats_);
  if (dtype_ == int64) return append_varints(list, 1, integers_);
  for_each_field(list, 1, [&](std::string_view bytes) { strings_.push_back(bytes); });
}

int64_t ListValues::count() const {
  return strings_.size() + integers_.size() + floats_.size() / sizeof(float);
}

const char* ListValues::data() const {
  if (dtype_ == float32) return floats_.data();
  return dtype_ == int64 ? reinterpret_cast<const char*>(integers_.data())
                         : reinterpret_cast<const char*>(strings_.data());
}

}  // namespace ef::io
