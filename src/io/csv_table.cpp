#include "io/csv_table.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "io/operands.h"
#include "ops/parse_number.h"

namespace ef::io {
namespace {

/// `text` begins with a quote. Returns where the one that closes it is, or npos.
size_t closing_quote(std::string_view text, bool& has_doubled_quotes) {
  size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at).starts_with("\"\"")) {
    has_doubled_quotes = true;
    at = text.find('"', at + 2);
  }
  return at;
}

template <class T>
bool parse_csv_number(std::string_view text, char* out) {
  T number{};
  const bool parsed = parse_number(text, number);
  std::memcpy(out, &number, sizeof number);
  return parsed;
}

bool parse_csv_field(std::string_view text, DType dtype, char* out) {
  if (dtype == float32) return parse_csv_number<float>(text, out);
  if (dtype == float64) return parse_csv_number<double>(text, out);
  if (dtype == int32) return parse_csv_number<int32_t>(text, out);
  if (dtype == int64) return parse_csv_number<int64_t>(text, out);
  std::memcpy(out, &text, sizeof(std::string_view));
  return true;
}

}  // namespace

std::string CsvRecord::Field::unescaped() const {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    result += text[i];
    if (has_doubled_quotes && text[i] == '"') ++i;
  }
  return result;
}

std::optional<size_t> CsvRecord::split(std::string_view text, bool is_all,
                                       const CsvFormat& format) {
  fields.clear();
  inner_lines = 0;
  problem = nullptr;
  is_only_delimiters = false;
  const char delimiter = format.delimiter;
  const char quote = format.quotes ? '"' : delimiter;
  size_t at = 0;
  for (;; ++at) {
    Field& field = fields.emplace_back();
    const bool quoted = format.quotes && at < text.size() && text[at] == '"';
    if (quoted) {
      const size_t close = closing_quote(text.substr(at), field.has_doubled_quotes);
      if (close == std::string_view::npos) {
        problem = "a quote is never closed";
        return is_all ? std::optional(text.size()) : std::nullopt;
      }
      field.text = text.substr(at + 1, close - 1);
      inner_lines += std::ranges::count(field.text, '\n');
      at += close + 1;
    }
    const size_t begin = at;
    for (; at < text.size() && text[at] != delimiter && text[at] != '\n' && text[at] != '\r';
         ++at) {
      if (text[at] != quote) continue;
      problem =
          "a field has a quote inside it. Enclose the field in quotes and double the inner "
          "ones, or pass use_quote_delim=False";
    }
    if (!quoted) field.text = {text.data() + begin, at - begin};
    if (quoted && at > begin) {
      problem =
          "a closing quote is followed by neither `field_delim` nor a line break. A quote "
          "inside a field has to be doubled";
    }
    if (at == text.size() || text[at] != delimiter) break;
  }
  is_only_delimiters = at > 0 && at + 1 == fields.size();
  const std::string_view rest = text.substr(at);
  if (!is_all && (rest.empty() || rest == "\r")) return std::nullopt;
  return at + (rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
}

bool CsvRecord::is_blank() const {
  return fields.size() == 1 && !problem &&
         fields[0].text.find_first_not_of(" \t") == std::string_view::npos;
}

void check_csv_arguments(std::string_view op, Inputs defaults, const CsvFormat& format) {
  if (defaults.empty()) fail("{}: `record_defaults` must describe at least one column.", op);
  for (const Tensor& value : defaults) {
    const DType dtype = value.dtype();
    if (dtype != int32 && dtype != int64 && dtype < float32) {
      fail("{}: a column must be float32, float64, int32, int64 or string, not {}.", op, dtype);
    }
    if (value.shape().fully_known() && (value.rank() > 1 || value.size() > 1)) {
      fail("{}: a default must have one value or none, but its shape is {}.", op, value.shape());
    }
  }
  const std::vector<int64_t>& columns = format.columns;
  if (columns.empty()) return;
  if (columns.size() != defaults.size()) {
    fail("{}: {} columns are selected, but there are {} defaults.", op, columns.size(),
         defaults.size());
  }
  if (columns[0] < 0 ||
      std::ranges::adjacent_find(columns, std::greater_equal()) != columns.end()) {
    fail("{}: `select_cols` must rise strictly, from 0 or more.", op);
  }
}

CsvTable::CsvTable(Inputs defaults, const CsvFormat& format) : format_(format) {
  for (const Tensor& value : defaults) {
    const size_t index = columns_.size();
    columns_.push_back(
        {value.view(), value.size() == 0, format.columns.empty() ? index : format.columns[index]});
  }
}

std::string CsvTable::wrong_field_count(const CsvRecord& record) const {
  std::string cause = fmt::format("it has {} fields, but {} are needed", record.fields.size(),
                                  columns_.back().field + 1);
  const std::string_view first = record.fields[0].text;
  if (const size_t at = first.find_first_of(",;\t|"); at != std::string_view::npos) {
    cause += fmt::format(". If {} separates them, pass that as `field_delim`",
                         excerpt_of(first.substr(at, 1)));
  }
  return cause;
}

std::string CsvTable::add(const CsvRecord& record) {
  if (record.problem) return record.problem;
  const size_t needed = columns_.back().field + 1;
  if (format_.columns.empty() ? record.fields.size() != needed : record.fields.size() < needed) {
    return wrong_field_count(record);
  }
  if (rows_ == capacity_) {
    capacity_ = 4 * capacity_ + 1;
    for (Column& column : columns_) {
      column.elements.resize(capacity_ * item_size(column.fallback.dtype));
    }
  }
  for (Column& column : columns_) {
    const CsvRecord::Field& field = record.fields[column.field];
    const std::string_view text =
        field.has_doubled_quotes ? unescaped_.emplace_front(field.unescaped()) : field.text;
    const DType dtype = column.fallback.dtype;
    char* out = column.elements.data() + rows_ * item_size(dtype);
    if (text.empty() || text == format_.missing) {
      if (column.required) {
        return fmt::format("field {} is missing, and has no default", column.field + 1);
      }
      std::memcpy(out, column.fallback.data, item_size(dtype));
    } else if (!parse_csv_field(text, dtype, out)) {
      return fmt::format("field {} is {}, which is not a number of dtype {}", column.field + 1,
                         excerpt_of(text), dtype);
    }
  }
  ++rows_;
  return {};
}

Outputs CsvTable::take(const Shape& shape) {
  Outputs tensors;
  for (const Column& column : columns_) {
    tensors.push_back(Tensor::copy_of(column.fallback.dtype, shape, column.elements.data()));
  }
  rows_ = 0;
  unescaped_.clear();
  return tensors;
}

CsvFile::CsvFile(const std::string& path, Compression compression, const CsvFormat& format)
    : bytes_(path, compression), format_(format) {
  bytes_.begin_text();
}

const CsvRecord* CsvFile::next(bool only_buffered) {
  while (!all_buffered_ || !bytes_.buffered().empty()) {
    if (const auto length = record_.split(bytes_.buffered(), all_buffered_, format_)) {
      bytes_.consume(*length);
      line_ = std::exchange(next_line_, next_line_ + 1 + record_.inner_lines);
      return &record_;
    }
    if (only_buffered) break;
    all_buffered_ = !bytes_.read_more();
  }
  return nullptr;
}

std::string CsvFile::complaint(std::string_view cause) const {
  return fmt::format("'{}', line {}: {}.", bytes_.path(), line_, cause);
}

}  // namespace ef::io
