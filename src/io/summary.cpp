// The field numbers are those of TensorBoard's event.proto and summary.proto.
#include "eagerflow/io/summary.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>

#include "core/fail.h"
#include "eagerflow/io/file.h"
#include "eagerflow/io/image_codecs.h"
#include "eagerflow/ops/image.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "io/tensor_message.h"
#include "io/wire.h"

namespace ef::io {
namespace {

enum EventField : uint32_t { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };

std::string summary_for_plugin(const SummaryTag& tag, const char* plugin, const Tensor& value) {
  std::string bytes;
  protozero::pbf_writer summary(bytes);
  protozero::pbf_writer entry(summary, 1);
  entry.add_string(1, tag.name);
  entry.add_bytes(8, encode_tensor(value.computed()));
  protozero::pbf_writer metadata(entry, 9);
  protozero::pbf_writer(metadata, 1).add_string(1, plugin);
  if (!tag.description.empty()) metadata.add_string(3, tag.description);
  metadata.commit();
  entry.commit();
  return bytes;
}

double seconds_since_1970() {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// TensorBoard reads a folder's files in the order of their names.
std::string new_event_file(const std::string& folder, std::string_view suffix) {
  static std::atomic<int> files_made{0};
  make_folders(folder);
  char machine[256] = {};
  gethostname(machine, sizeof(machine) - 1);
  return fmt::format("{}/events.out.tfevents.{}.{}.{}.{:06}{}", folder, std::time(nullptr),
                     static_cast<const char*>(machine), getpid(), files_made++, suffix);
}

}  // namespace

std::string scalar_summary(const SummaryTag& tag, const Tensor& value) {
  if (value.rank() != 0) {
    fail(ErrorKind::Value, "summary.scalar: '{}' has to be a scalar, but its shape is {}.",
         tag.name, value.shape());
  }
  return summary_for_plugin(tag, "scalars", cast(value, float32));
}

std::string histogram_summary(const SummaryTag& tag, const Tensor& values, int64_t buckets) {
  std::vector<double> numbers = cast(values, float64).to_vector<double>();
  std::erase_if(numbers, [](double number) { return !std::isfinite(number); });
  buckets = std::max<int64_t>(buckets, 0);
  const double low = numbers.empty() ? 0 : *std::min_element(numbers.begin(), numbers.end());
  const double high = numbers.empty() ? 0 : *std::max_element(numbers.begin(), numbers.end());
  // Each row is a bucket's two edges and its count.
  Tensor table = Tensor::empty(float64, {buckets, 3});
  double* rows = table.mutable_data<double>();
  // Halves, so that the distance between any two finite numbers is finite.
  const double half_width = (high / 2 - low / 2) / static_cast<double>(buckets);
  const auto edge = [&](int64_t i) { return 2 * (low / 2 + half_width * static_cast<double>(i)); };
  for (int64_t i = 0; i < buckets; ++i) {
    rows[3 * i] = edge(i);
    rows[3 * i + 1] = i + 1 == buckets ? high : edge(i + 1);
    rows[3 * i + 2] = 0;
  }
  for (size_t i = 0; buckets > 0 && i < numbers.size(); ++i) {
    const auto last = static_cast<double>(buckets - 1);
    const double place = half_width > 0 ? (numbers[i] / 2 - low / 2) / half_width : last;
    ++rows[3 * static_cast<int64_t>(std::min(place, last)) + 2];
  }
  return summary_for_plugin(tag, "histograms", table);
}

std::string image_summary(const SummaryTag& tag, const Tensor& images, int64_t max_outputs) {
  if (images.rank() != 4 || max_outputs < 0) {
    fail(ErrorKind::Value,
         "summary.image: '{}' needs the shape (count, height, width, channels) and a max_outputs "
         "that is not negative, but they are {} and {}.",
         tag.name, images.shape(), max_outputs);
  }
  const Tensor shown = strided_slice(images, {Slice{0, max_outputs}});
  const Tensor sizes = constant(std::vector{to_string(images.dim(2)), to_string(images.dim(1))});
  const Tensor files = encode_png(image::convert_image_dtype(shown, uint8, true));
  return summary_for_plugin(tag, "images", concat({sizes, files}, 0));
}

std::string text_summary(const SummaryTag& tag, const Tensor& text) {
  if (text.dtype() != DType::String) {
    fail(ErrorKind::Type, "summary.text: '{}' has to hold strings, not {}.", tag.name,
         text.dtype());
  }
  return summary_for_plugin(tag, "text", text);
}

SummaryWriter::SummaryWriter(const std::string& folder, std::string_view suffix)
    : records_(new_event_file(folder, suffix)) {
  write_event(0, kFileVersion, "brain.Event:2");
}

void SummaryWriter::write(std::string_view summary, int64_t step) {
  write_event(step, kSummary, summary);
}

void SummaryWriter::close() {
  const std::lock_guard lock(mutex_);
  records_.close();
}

void SummaryWriter::write_event(int64_t step, uint32_t field, std::string_view content) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTime, seconds_since_1970());
  event.add_int64(kStep, step);
  event.add_bytes(field, content.data(), content.size());
  const std::lock_guard lock(mutex_);
  records_.write(bytes);
  records_.flush();
}

}  // namespace ef::io
