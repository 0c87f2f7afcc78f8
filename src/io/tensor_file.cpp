// The format: 8 bytes that give the header's length, a JSON header, then the elements.
#include "eagerflow/io/tensor_file.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "core/fail.h"
#include "io/json.h"
#include "io/operands.h"

namespace ef {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are stored as they lie");

/// In the order of DType.
constexpr std::string_view kStoredTypes[] = {"BOOL", "I8",  "I16", "I32",  "I64", "U8", "U16",
                                             "U32",  "U64", "F16", "BF16", "F32", "F64"};
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::string_view kStringShapeKey = "eagerflow.string:";
constexpr int64_t kLengthBytes = 8;
/// The format's own limit.
constexpr int64_t kMaxHeaderBytes = 100'000'000;

void append_length(uint64_t length, std::string& out) {
  out.append(reinterpret_cast<const char*>(&length), kLengthBytes);
}

Tensor packed_strings(const Tensor& strings) {
  std::string bytes;
  for (std::string_view text : strings.values<std::string_view>())
    append_length(text.size(), bytes);
  for (std::string_view text : strings.values<std::string_view>()) bytes += text;
  return Tensor::copy_of(uint8, {static_cast<int64_t>(bytes.size())}, bytes.data());
}

Tensor unpacked_strings(std::string_view bytes, const Shape& shape, std::string_view path) {
  std::vector<std::string_view> strings(shape.size().value());
  std::string_view text = bytes.substr(strings.size() * kLengthBytes);
  for (size_t i = 0; i < strings.size(); ++i) {
    uint64_t length = 0;
    std::memcpy(&length, bytes.data() + i * kLengthBytes, kLengthBytes);
    if (length > text.size()) {
      fail(ErrorKind::DataLoss, "'{}' is damaged: a string claims {} bytes.", path, length);
    }
    strings[i] = text.substr(0, length);
    text.remove_prefix(length);
  }
  return constant(strings, shape);
}

Json stored_sizes(const Shape& shape) {
  Json sizes = Json::array();
  for (int64_t size : shape.values()) sizes.push(size);
  return sizes;
}

/// The shape, and the bytes that it takes at `item_bytes` an element.
std::pair<Shape, int64_t> claimed_shape(const Json& sizes, int64_t item_bytes) {
  Shape shape;
  bool empty = false;
  for (const Json& item : sizes.items()) {
    const int64_t size = item.as_integer();
    if (size < 0 || shape.length() == kMaxRank ||
        (size > 0 && __builtin_mul_overflow(item_bytes, size, &item_bytes))) {
      fail("no tensor has the shape {:.200}.", sizes.dump());
    }
    empty |= size == 0;
    shape.push_back(size);
  }
  return {shape, empty ? 0 : item_bytes};
}

TensorFile::Entry claimed_entry(const std::string& name, const Json& description) {
  const std::string& type = description.at("dtype").as_text();
  const auto* known = std::find(std::begin(kStoredTypes), std::end(kStoredTypes), type);
  if (known == std::end(kStoredTypes)) fail("'{}' has the unsupported dtype {}.", name, type);
  const auto dtype = static_cast<DType>(known - kStoredTypes);
  const auto [shape, bytes] = claimed_shape(description.at("shape"), item_size(dtype));
  const std::vector<Json>& range = description.at("data_offsets").items();
  if (range.size() != 2 || range[0].as_integer() < 0 || range[1].as_integer() < bytes ||
      range[1].as_integer() - bytes != range[0].as_integer()) {
    fail("the offsets of '{}' do not span the {} bytes of its shape {}.", name, bytes, shape);
  }
  return {name, {dtype, shape}, range[0].as_integer(), bytes};
}

/// Tensors that overlapped could make a small file fill any amount of memory.
void check_entries_tile(const std::vector<TensorFile::Entry>& entries, int64_t data_bytes) {
  std::multiset<std::pair<int64_t, int64_t>> ranges;
  for (const TensorFile::Entry& entry : entries) ranges.emplace(entry.offset, entry.bytes);
  int64_t end = 0;
  for (const auto& [offset, bytes] : ranges) {
    if (offset != end) fail("its tensors overlap or leave a gap at offset {}.", end);
    end += bytes;
  }
  if (end != data_bytes) fail("its tensors take {} bytes, but it has {}.", end, data_bytes);
}

}  // namespace

void write_tensor_file(const std::string& path, const NamedTensors& tensors,
                       const FileMetadata& metadata) {
  Json notes = Json::object();
  for (const auto& [key, text] : metadata) notes.add(key, text);
  std::set<std::string_view> names{kMetadataKey};
  std::vector<Tensor> stored;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) fail("cannot write '{}': '{}' has no value.", path, name);
    if (!names.insert(name).second) fail("cannot write '{}': the name '{}' is taken.", path, name);
    stored.push_back(tensor.computed());
    if (tensor.dtype() != DType::String) continue;
    notes.add(std::string(kStringShapeKey) + name, stored_sizes(stored.back().shape()).dump());
    stored.back() = packed_strings(stored.back());
  }

  Json header = Json::object();
  if (!notes.items().empty()) header.add(std::string(kMetadataKey), std::move(notes));
  std::vector<std::string_view> pieces;
  int64_t offset = 0;
  // Wide elements go first, so that each tensor is aligned for readers that map the file.
  for (const size_t width : {8, 4, 2, 1}) {
    for (size_t i = 0; i < stored.size(); ++i) {
      const Tensor& tensor = stored[i];
      if (item_size(tensor.dtype()) != width) continue;
      const View view = tensor.view();
      pieces.emplace_back(view.as<const char>(), view.bytes());
      Json entry = Json::object();
      entry.add("dtype", kStoredTypes[static_cast<int>(tensor.dtype())])
          .add("shape", stored_sizes(tensor.shape()))
          .add("data_offsets", Json::array().push(offset).push(offset + view.bytes()));
      header.add(tensors[i].first, std::move(entry));
      offset += static_cast<int64_t>(view.bytes());
    }
  }
  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  if (text.size() > kMaxHeaderBytes) fail("cannot write '{}': its header is over 100 MB.", path);
  Json::parse(text);  // a name that is not UTF-8 would make the file unreadable

  AtomicFile file(path);
  std::string start;
  append_length(text.size(), start);
  file.write(start + text);
  for (std::string_view piece : pieces) file.write(piece);
  file.commit();
}

TensorFile::TensorFile(std::string path) : file_(std::move(path)) {
  try {
    read_header();
  } catch (const Error& error) {
    fail(ErrorKind::DataLoss, "'{}' is truncated, damaged or no safetensors file: {}", file_.path(),
         error.what());
  }
}

void TensorFile::read_header() {
  int64_t header_bytes = 0;
  file_.read(0, kLengthBytes, &header_bytes);
  if (header_bytes > kMaxHeaderBytes) fail("its header claims {} bytes.", header_bytes);
  const Json header = Json::parse(file_.read(kLengthBytes, header_bytes));
  std::set<std::pair<std::string_view, const Json*>> by_name;
  for (size_t i = 0; i < header.keys().size(); ++i) {
    if (header.keys()[i] != kMetadataKey) by_name.emplace(header.keys()[i], &header.items()[i]);
  }
  for (const auto& [name, description] : by_name) {
    if (!entries_.empty() && entries_.back().name == name) fail("it names '{}' twice.", name);
    entries_.push_back(claimed_entry(std::string(name), *description));
  }
  const int64_t data_start = kLengthBytes + header_bytes;
  check_entries_tile(entries_, file_.size() - data_start);
  for (Entry& entry : entries_) entry.offset += data_start;

  const Json* notes = header.find(kMetadataKey);
  for (size_t i = 0; notes && i < notes->keys().size(); ++i) {
    const std::string& key = notes->keys()[i];
    const std::string& text = notes->items()[i].as_text();
    if (!key.starts_with(kStringShapeKey)) {
      metadata_.emplace_back(key, text);
      continue;
    }
    const Entry* entry = find(key.substr(kStringShapeKey.size()));
    const auto [shape, length_bytes] = claimed_shape(Json::parse(text), kLengthBytes);
    if (!entry || length_bytes > entry->bytes) fail("'{}' claims strings that it lacks.", key);
    entries_[entry - entries_.data()].type = {DType::String, shape};
  }
}

const TensorFile::Entry* TensorFile::find(std::string_view name) const {
  const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Entry& entry) { return entry.name < name; });
  return found != entries_.end() && found->name == name ? &*found : nullptr;
}

const std::string* TensorFile::find_metadata(std::string_view key) const {
  for (const auto& [name, text] : metadata_) {
    if (name == key) return &text;
  }
  return nullptr;
}

Tensor TensorFile::read(std::string_view name) const {
  const Entry* entry = find(name);
  if (!entry) fail(ErrorKind::NotFound, "'{}' has no tensor named '{}'.", path(), name);
  if (entry->type.dtype == DType::String) {
    return unpacked_strings(file_.read(entry->offset, entry->bytes), entry->type.shape, path());
  }
  Tensor tensor = Tensor::empty(entry->type.dtype, entry->type.shape);
  auto* bytes = tensor.mutable_data<uint8_t>();
  file_.read(entry->offset, entry->bytes, bytes);
  if (entry->type.dtype == bool_) io::normalize_bools({bytes, bytes + entry->bytes});
  return tensor;
}

NamedTensors TensorFile::read_all() const {
  NamedTensors tensors;
  for (const Entry& entry : entries_) tensors.emplace_back(entry.name, read(entry.name));
  return tensors;
}

}  // namespace ef
