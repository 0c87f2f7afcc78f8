#include "io/tensor_message.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/storage.h"
#include "eagerflow/io/bytes.h"
#include "io/operands.h"
#include "io/wire.h"

namespace ef::io {
namespace {

enum TensorField : uint8_t { kDTypeField = 1, kShapeField = 2, kContentField = 4 };
constexpr uint32_t kAxisField = 2;
/// A few bytes can claim any shape, since one value may stand for all that follow it.
constexpr size_t kMostImpliedBytes = size_t{64} << 20;

/// A dtype's number in the message, and the field that lists its values one by one.
struct WireDType {
  int64_t number;
  uint32_t list_field;
};
constexpr WireDType kWireDTypes[kDTypeCount] = {{10, 11}, {6, 7},  {5, 7},   {3, 7},   {9, 10},
                                                {4, 7},   {17, 7}, {22, 16}, {23, 17}, {19, 13},
                                                {14, 13}, {1, 5},  {2, 6},   {7, 8}};

int64_t last_integer(std::string_view message, uint32_t tag) {
  std::vector<int64_t> values;
  append_varints(message, tag, values);
  return values.empty() ? 0 : values.back();
}

/// The bytes of the elements that the message lists one by one.
std::string listed_elements(std::string_view message, DType dtype) {
  const uint32_t field = kWireDTypes[static_cast<int>(dtype)].list_field;
  std::string bytes;
  const auto append = [&](const auto& item) {
    bytes.append(reinterpret_cast<const char*>(&item), item_size(dtype));
  };
  if (dtype == DType::String) {
    for_each_field(message, field, append);
  } else if (dtype == float32 || dtype == float64) {
    append_fixed(message, field, item_size(dtype), bytes);
  } else {
    std::vector<int64_t> integers;
    append_varints(message, field, integers);
    for (const int64_t integer : integers) append(integer);
  }
  return bytes;
}

/// A list that is too short ends in copies of its last element, or in zeros.
Tensor completed_list(DType dtype, const Shape& shape, std::string_view listed) {
  const size_t bytes = checked_bytes(dtype, shape), item = item_size(dtype);
  std::string_view last_string;
  if (dtype == DType::String && !listed.empty()) {
    std::memcpy(&last_string, listed.data() + listed.size() - item, item);
  }
  const size_t implied = (bytes - listed.size()) / item;
  if (implied > kMostImpliedBytes / (item + last_string.size())) {
    fail(
        "parse_tensor: the message claims the shape {}, but holds only {} values. Those that it "
        "leaves out may take at most {} MiB.",
        shape, listed.size() / item, kMostImpliedBytes >> 20);
  }
  Tensor result = Tensor::empty(dtype, shape);
  char* out = result.mutable_data<char>();
  size_t done = listed.copy(out, bytes);
  if (done == 0 && bytes > 0) std::memset(out, 0, done = item);
  for (size_t run = item; done < bytes; done += run, run *= 2) {
    std::memcpy(out + done, out + done - run, std::min(run, bytes - done));
  }
  return result;
}

constexpr Primitive kSerializeTensor{
    .name = "serialize_tensor",
    .infer =
        [](Inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back({DType::String, {}});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      return {constant(encode_tensor(inputs[0]))};
    },
};

constexpr Primitive kParseTensor{
    .name = "parse_tensor",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          require_string_scalar("parse_tensor", "serialized", inputs[0]);
          outputs.push_back({attrs.as<DType>(0), Shape::unknown_rank()});
        },
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const Tensor x = decode_tensor(only_string(inputs[0]));
      if (x.dtype() == attrs.as<DType>(0)) return {x};
      fail("parse_tensor: the tensor is {}, but `out_type` is {}.", x.dtype(), attrs.as<DType>(0));
    },
};

}  // namespace

std::string encode_tensor(const Tensor& x) {
  const View view = x.view();
  const WireDType& wire = kWireDTypes[static_cast<int>(x.dtype())];
  const auto add_bytes = [&](protozero::pbf_writer& writer, uint32_t tag, std::string_view bytes) {
    if (bytes.size() <= INT32_MAX) {
      return writer.add_bytes(tag, bytes.data(), bytes.size());
    }
    fail("serialize_tensor: a {} tensor of shape {} exceeds 2 GiB.", x.dtype(), x.shape());
  };
  std::string shape, message;
  protozero::pbf_writer shape_writer(shape), writer(message);
  for (const int64_t size : view.sizes) {
    std::string axis;
    if (size > 0) protozero::pbf_writer(axis).add_int64(1, size);
    shape_writer.add_message(kAxisField, axis);
  }
  writer.add_int64(kDTypeField, wire.number);
  writer.add_message(kShapeField, shape);
  if (x.dtype() == DType::String) {
    for (const std::string_view item : strings_in(x)) add_bytes(writer, wire.list_field, item);
  } else if (view.count() > 0) {
    add_bytes(writer, kContentField, {view.as<const char>(), view.bytes()});
  }
  return message;
}

Tensor decode_tensor(std::string_view message) try {
  const auto* wire =
      std::ranges::find(kWireDTypes, last_integer(message, kDTypeField), &WireDType::number);
  if (wire == std::end(kWireDTypes)) throw protozero::exception();
  const auto dtype = static_cast<DType>(wire - kWireDTypes);
  Shape shape;
  for_each_field(last_field(message, kShapeField), kAxisField, [&](std::string_view axis) {
    if (last_integer(axis, 1) < 0) throw protozero::exception();
    shape.push_back(last_integer(axis, 1));
  });
  const size_t bytes = checked_bytes(dtype, shape);
  const std::string listed = listed_elements(message, dtype);
  const std::string_view content = last_field(message, kContentField);
  const bool whole = dtype != DType::String && content.size() == bytes;
  if (content.empty() ? listed.size() > bytes : !whole) throw protozero::exception();

  Tensor result = completed_list(dtype, shape, content.empty() ? listed : content);
  if (dtype == bool_) normalize_bools({result.mutable_data<uint8_t>(), bytes});
  if (dtype == DType::String) own_strings(*result.storage());
  return result;
} catch (const protozero::exception&) {
  fail("parse_tensor: {} is not a serialized tensor of a known dtype.", excerpt_of(message));
}

Tensor serialize_tensor(const Tensor& x) { return dispatch(kSerializeTensor, {x}); }

Tensor parse_tensor(const Tensor& serialized, DType dtype) {
  return dispatch(kParseTensor, {serialized}, {enum_attr(dtype)});
}

}  // namespace ef::io
