// Whole messages of the Example family, to and from nests.
#include <algorithm>
#include <unordered_map>

#include "core/fail.h"
#include "eagerflow/io/example.h"
#include "io/operands.h"
#include "io/wire.h"

namespace ef::io {
namespace {

Message list_message_of(DType dtype) {
  const auto* found = std::ranges::find(kFeatureDTypes, dtype);
  if (found == std::end(kFeatureDTypes)) {
    fail(ErrorKind::Type, "a feature holds string, float32 or int64 values, not {}.", dtype);
  }
  return static_cast<Message>(found - kFeatureDTypes);
}

void add_submessage(protozero::pbf_writer& writer, uint32_t tag, Message message,
                    const Nest& value) {
  writer.add_message(tag, encode_message(message, value));
}

void add_entries(protozero::pbf_writer& writer, Message message, const Nest& dict) {
  std::vector<std::string_view> keys(dict.keys().begin(), dict.keys().end());
  std::sort(keys.begin(), keys.end());
  for (const std::string_view key : keys) {
    protozero::pbf_writer entry(writer, 1);
    entry.add_bytes(1, key.data(), key.size());
    add_submessage(entry, 2, message, dict[key]);
  }
}

Nest decode_list(const ListMessage& list) {
  ListValues values(list.dtype);
  values.append(list.bytes);
  return values.tensor({values.count()});
}

Nest decode_entries(Message message, std::string_view bytes) {
  std::vector<std::pair<std::string, Nest>> items;
  std::unordered_map<std::string_view, size_t> places;
  for_each_entry(bytes, [&](std::string_view key, std::string_view value) {
    const auto [place, is_new] = places.try_emplace(key, items.size());
    if (is_new) items.emplace_back(key, Nest());
    items[place->second].second = decode_message(message, value);
  });
  return Nest::dict(std::move(items));
}

/// A field that comes several times stands for the merger of its messages.
Nest decode_submessage(std::string_view bytes, uint32_t tag, Message message) {
  std::string merged;
  bool present = false;
  for_each_field(bytes, tag, [&](std::string_view field) {
    merged += field;
    present = true;
  });
  return present ? decode_message(message, merged) : Nest();
}

}  // namespace

std::string encode_message(Message message, const Nest& value) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  if (value.is_none()) return bytes;
  switch (message) {
    case Message::BytesList:
      for (const std::string_view item : strings_in(value)) {
        writer.add_bytes(1, item.data(), item.size());
      }
      break;
    case Message::FloatList:
      if (const auto floats = value.tensor().values<float>(); !floats.empty()) {
        writer.add_bytes(1, reinterpret_cast<const char*>(floats.data()), floats.size_bytes());
      }
      break;
    case Message::Int64List: {
      const auto integers = value.tensor().values<int64_t>();
      writer.add_packed_int64(1, integers.begin(), integers.end());
      break;
    }
    case Message::Feature: {
      const Message list = list_message_of(value.tensor().dtype());
      add_submessage(writer, static_cast<uint32_t>(list) + 1, list, value);
      break;
    }
    case Message::Features:
      add_entries(writer, Message::Feature, value);
      break;
    case Message::FeatureList:
      for (const Nest& step : value.items()) add_submessage(writer, 1, Message::Feature, step);
      break;
    case Message::FeatureLists:
      add_entries(writer, Message::FeatureList, value);
      break;
    case Message::Example:
      add_submessage(writer, 1, Message::Features, value);
      break;
    case Message::SequenceExample:
      if (!value[0].is_none()) add_submessage(writer, 1, Message::Features, value[0]);
      if (!value[1].is_none()) add_submessage(writer, 2, Message::FeatureLists, value[1]);
      break;
  }
  if (bytes.size() > INT32_MAX) fail("a message of {} bytes exceeds 2 GiB.", bytes.size());
  return bytes;
}

Nest decode_message(Message message, std::string_view bytes) try {
  switch (message) {
    case Message::Feature: {
      const std::optional<ListMessage> list = list_in_feature(bytes);
      return list ? decode_list(*list) : Nest();
    }
    case Message::Features:
      return decode_entries(Message::Feature, bytes);
    case Message::FeatureList: {
      std::vector<Nest> steps;
      for_each_field(bytes, 1, [&](std::string_view step) {
        steps.push_back(decode_message(Message::Feature, step));
      });
      return Nest::list(std::move(steps));
    }
    case Message::FeatureLists:
      return decode_entries(Message::FeatureList, bytes);
    case Message::Example:
      return decode_submessage(bytes, 1, Message::Features);
    case Message::SequenceExample:
      return Nest::tuple({decode_submessage(bytes, 1, Message::Features),
                          decode_submessage(bytes, 2, Message::FeatureLists)});
    default:
      return decode_list({kFeatureDTypes[static_cast<int>(message)], bytes});
  }
} catch (const protozero::exception&) {
  fail("{} is not a well-formed message.", excerpt_of(bytes));
}

}  // namespace ef::io
