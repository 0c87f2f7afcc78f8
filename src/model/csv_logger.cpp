#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/model/callbacks.h"
#include "eagerflow/model/trainer.h"

namespace ef {

namespace {

std::string csv_field(const std::string& text, const std::string& separator) {
  if (text.find(separator) == std::string::npos &&
      text.find_first_of("\"\r\n") == std::string::npos) {
    return text;
  }
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

std::string csv_text(const Value* value) {
  if (!value) return "NA";
  if (value->is_text()) return value->as_text();
  if (value->kind() == Value::Kind::Real) return fmt::format("{}", value->as_real());
  if (value->kind() != Value::Kind::Tensors || !value->as_nest().is_tensor())
    return to_string(*value);
  std::string list;
  for (const double element : value->as_nest().tensor().to_vector<double>()) {
    append_item(list, fmt::format("{}", element));
  }
  return "[" + list + "]";
}

}  // namespace

// The file is open only while a row is written, so each row is on disk however the run ends.
void CSVLogger::write(const std::string& text, const char* mode) const {
  std::FILE* file = std::fopen(options_.filename.c_str(), mode);
  const bool written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file && std::fclose(file) == 0 && written) return;
  fail(errno == ENOENT ? ErrorKind::NotFound : ErrorKind::FailedPrecondition,
       "CSVLogger cannot write to '{}': {}.", options_.filename, std::strerror(errno));
}

void CSVLogger::on_train_begin(Logs& /*logs*/) {
  write("", options_.append ? "a" : "w");
  struct stat status {};
  needs_header_ = stat(options_.filename.c_str(), &status) != 0 || status.st_size == 0;
  columns_.clear();
}

void CSVLogger::on_epoch_end(int64_t epoch, Logs& logs) {
  const std::string& separator = options_.separator;
  if (columns_.empty()) {
    for (const auto& [name, value] : logs) columns_.push_back(name);
    if (parameters().validates && !logs.find("val_loss")) {
      for (const Handle<Metric>& metric : model().reported_metrics()) {
        if (logs.find(metric->name())) columns_.push_back("val_" + metric->name());
      }
    }
    std::sort(columns_.begin(), columns_.end());
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
  }
  std::string header = "epoch";
  std::string row = std::to_string(epoch);
  for (const std::string& column : columns_) {
    header += separator + csv_field(column, separator);
    row += separator + csv_field(csv_text(logs.find(column)), separator);
  }
  write((needs_header_ ? header + "\r\n" : "") + row + "\r\n", "a");
  needs_header_ = false;
}

}  // namespace ef
