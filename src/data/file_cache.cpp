// A cache is a TFRecord file. Its first record is kCacheHeader and its last is empty. Between them,
// each chunk has an int64 vector (its elements, whether they are stacked, its tensors) and then
// those tensors, all as TensorProto messages. The elements' structure comes from the dataset.

#include "core/fail.h"
#include "data/elements.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/files.h"
#include "io/byte_reader.h"
#include "io/tensor_message.h"

namespace ef {
namespace pipeline {
namespace {

constexpr std::string_view kCacheHeader = "eagerflow-cache 1";
/// In a chunk. Elements without values take no bytes, so nothing else bounds their number.
constexpr int64_t kMostCachedRows = 256;

/// Passes its input's elements on, and writes them down.
class CacheWriter final : public Stream {
 public:
  CacheWriter(Reader input, const std::string& path) : input_(std::move(input)), file_(path) {
    io::append_record(pending_, kCacheHeader);
  }

  std::optional<Chunk> next() override try {
    std::optional<Chunk> chunk = input_.next(kMostCachedRows);
    if (!file_) return chunk;
    const BlockingRegion region;
    if (chunk) {
      append(*chunk);
    } else {
      io::append_record(pending_, "");
    }
    if (!chunk || pending_.size() >= kChunkBytes) {
      file_->write(pending_);
      pending_.clear();
    }
    if (!chunk) file_->commit();
    return chunk;
  } catch (...) {
    file_.reset();
    throw;
  }

 private:
  void append(const Chunk& chunk) {
    const std::vector<Tensor> tensors = chunk.values.flatten();
    const Tensor layout = constant<int64_t>({chunk.count, chunk.stacked, std::ssize(tensors)});
    io::append_record(pending_, io::encode_tensor(layout));
    for (const Tensor& tensor : tensors) io::append_record(pending_, io::encode_tensor(tensor));
  }

  Reader input_;
  std::optional<AtomicFile> file_;
  std::string pending_;
};

class CacheReader final : public Stream {
 public:
  CacheReader(const std::string& path, Nest spec)
      : path_(path), records_(path, io::Compression::None), spec_(std::move(spec)) {
    if (records_.next() != kCacheHeader) reject(ErrorKind::DataLoss, "is not of format version 1");
  }

  std::optional<Chunk> next() override {
    // It stays set if anything below throws, since nothing after damage can be trusted.
    if (std::exchange(ended_, true)) return std::nullopt;
    const std::string_view first = next_record();
    if (first.empty()) return std::nullopt;
    const Tensor numbers = io::decode_tensor(first);
    if (numbers.dtype() != int64 || numbers.size() != 3) reject(ErrorKind::DataLoss, "is damaged");
    const auto layout = numbers.values<int64_t>();
    if (layout[0] < 1 || layout[0] > (layout[1] != 0 ? kMostCachedRows : 1)) {
      reject(ErrorKind::DataLoss, "is damaged");
    }
    Chunk chunk{Nest(), layout[0], layout[1] != 0};
    int64_t tensors_read = 0;
    chunk.values = spec_.map([&](const Tensor& wanted) {
      if (tensors_read++ >= layout[2]) reject_elements();
      Tensor tensor = io::decode_tensor(next_record());
      Shape shape = tensor.shape();
      if (chunk.stacked && (shape.rank() == 0 || differ(shape[0], chunk.count))) reject_elements();
      if (chunk.stacked) shape = shape.subshape(1, shape.rank());
      if (tensor.dtype() != wanted.dtype() || !compatible(shape, wanted.shape())) reject_elements();
      return tensor;
    });
    if (tensors_read != layout[2]) reject_elements();
    ended_ = false;
    return chunk;
  }

 private:
  [[noreturn]] void reject(ErrorKind kind, std::string_view cause) const {
    fail(kind, "cache: '{}' {}. Delete it to have it made again.", path_, cause);
  }
  [[noreturn]] void reject_elements() const {
    reject(ErrorKind::InvalidArgument, "holds other elements than " + to_string(spec_));
  }

  std::string_view next_record() {
    const std::optional<std::string_view> record = records_.next();
    if (!record) reject(ErrorKind::DataLoss, "is cut short");
    return *record;
  }

  std::string path_;
  io::RecordReader records_;
  Nest spec_;
  bool ended_ = false;
};

}  // namespace
}  // namespace pipeline

Dataset cache_in_file(const Dataset& dataset, const std::string& prefix) {
  using namespace pipeline;
  const std::string path = prefix + ".eagerflow-cache";
  const auto open = [=](const Pass& pass) -> StreamPtr {
    if (pass.is_probe()) return stream_of_reader(pass.input());
    const Nest spec = dataset.element_spec();
    if (has_nested_dataset(spec)) fail("cache: a file cannot hold nested datasets.");
    if (file_exists(path)) return std::make_unique<CacheReader>(path, spec);
    return std::make_unique<CacheWriter>(pass.input(), path);
  };
  return make_dataset({.name = "cache",
                       .inputs = {dataset},
                       .open = open,
                       .extent = extent_of(dataset),
                       .detail = [path](std::string_view) { return "in " + path; }});
}

}  // namespace ef
