// Event files. eagerflow/summary gives them TensorFlow's signatures.
#include "eagerflow/io/summary.h"

#include "bindings.h"
#include "eagerflow/runtime/context.h"

namespace ef::python {
namespace {

nb::object encode_summary(std::string_view kind, std::string name, std::string description,
                          const Tensor& data, int64_t count) {
  const io::SummaryTag tag{std::move(name), std::move(description)};
  const GraphScope hidden(nullptr);
  const UnobservedScope unobserved;
  const std::string bytes = kind == "scalar"      ? io::scalar_summary(tag, data)
                            : kind == "histogram" ? io::histogram_summary(tag, data, count)
                            : kind == "image"     ? io::image_summary(tag, data, count)
                                                  : io::text_summary(tag, data);
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

EF_BINDINGS(summaries) {
  def(m, "encode_summary(kind, tag, description, data, count)",
      "A Summary message of a scalar, a histogram, an image or a text. `count` is the number of "
      "buckets or the most images.",
      &encode_summary);
  const nb::class_<io::SummaryWriter> writer(m, "EventFile", "A file that TensorBoard reads.");
  def(m, "new_event_file(folder, suffix)", "Starts an EventFile in a folder.",
      [](const std::string& folder, std::string_view suffix) {
        return nb::cast(new io::SummaryWriter(folder, suffix), nb::rv_policy::take_ownership);
      });
  def(writer, "write(self, summary, step)", "Appends an event.",
      [](io::SummaryWriter& self, std::string_view summary, int64_t step) {
        self.write(summary, step);
      });
  def(writer, "close(self)", "Closes the file.", [](io::SummaryWriter& self) { self.close(); });
}

}  // namespace ef::python
