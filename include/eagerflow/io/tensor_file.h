// Named tensors in the safetensors format.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "eagerflow/core/tensor.h"
#include "eagerflow/io/file.h"

namespace ef {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
using FileMetadata = std::vector<std::pair<std::string, std::string>>;

/// Replaces `path` atomically. The format has no strings: a string tensor is stored as a U8 vector
/// (each element's length as 8 little-endian bytes, then all the text), and the metadata entry
/// "eagerflow.string:NAME" holds its shape.
void write_tensor_file(const std::string& path, const NamedTensors& tensors,
                       const FileMetadata& metadata = {});

/// Opening reads the header and checks it against the file's size, so a truncated file or one that
/// claims absurd sizes is a DataLoss error before any memory is set aside for it.
class TensorFile {
 public:
  struct Entry {
    std::string name;
    TensorType type;
    int64_t offset = 0;  // in the file
    int64_t bytes = 0;
  };

  explicit TensorFile(std::string path);

  const std::string& path() const { return file_.path(); }
  /// Sorted by name.
  const std::vector<Entry>& entries() const { return entries_; }
  /// Null if there is none.
  const Entry* find(std::string_view name) const;
  const FileMetadata& metadata() const { return metadata_; }
  /// Null if there is none.
  const std::string* find_metadata(std::string_view key) const;

  /// Throws NotFound if there is none.
  Tensor read(std::string_view name) const;
  NamedTensors read_all() const;

 private:
  void read_header();

  InputFile file_;
  std::vector<Entry> entries_;
  FileMetadata metadata_;
};

}  // namespace ef
