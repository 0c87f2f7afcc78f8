// Logs for TensorBoard.
#pragma once

#include <mutex>
#include <string>

#include "eagerflow/core/tensor.h"
#include "eagerflow/io/records.h"

namespace ef::io {

/// How TensorBoard lists a series.
struct SummaryTag {
  std::string name;
  /// Markdown.
  std::string description;
};

// Each gives a serialized Summary message. Joining such strings merges their summaries.

std::string scalar_summary(const SummaryTag& tag, const Tensor& value);
/// Counts the elements in buckets of equal width. NaN and infinities are left out.
std::string histogram_summary(const SummaryTag& tag, const Tensor& values, int64_t buckets = 30);
/// `images` is (count, height, width, 1 to 4): floats in [0, 1], or integers in their dtype's
/// range.
std::string image_summary(const SummaryTag& tag, const Tensor& images, int64_t max_outputs = 3);
/// `text` holds Markdown strings.
std::string text_summary(const SummaryTag& tag, const Tensor& text);

/// An event file, which any thread may write to.
///
///     ef::io::SummaryWriter writer("logs");
///     writer.write(ef::io::scalar_summary({"loss"}, loss), step);
class SummaryWriter {
 public:
  /// Makes the folder, and in it a file with a new name that ends in `suffix`.
  explicit SummaryWriter(const std::string& folder, std::string_view suffix = ".v2");

  /// Readers see the event at once.
  void write(std::string_view summary, int64_t step);
  void close();

 private:
  void write_event(int64_t step, uint32_t field, std::string_view content);

  std::mutex mutex_;
  RecordWriter records_;
};

}  // namespace ef::io
