#include "eagerflow/io/csv.h"

#include "core/fail.h"
#include "io/csv_table.h"
#include "io/operands.h"

namespace ef::io {
namespace {

// Inputs: the records, the missing value, the selected columns, and then the defaults.
// Attrs: the delimiter, and whether there are quotes.
constexpr size_t kFirstCsvDefault = 3;

Outputs decode_csv_records(Inputs inputs, const Attrs& attrs) {
  const auto columns = inputs[2].values<int64_t>();
  const CsvFormat format{static_cast<char>(attrs[0]),
                         attrs[1] != 0,
                         std::string(only_string(inputs[1])),
                         {columns.begin(), columns.end()}};
  const Inputs defaults = inputs.subspan(kFirstCsvDefault);
  check_csv_arguments("decode_csv", defaults, format);
  CsvTable table(defaults, format);
  CsvRecord record;
  for (const std::string_view text : strings_in(inputs[0])) {
    const bool whole = record.split(text, true, format) == text.size();
    const std::string cause = whole ? table.add(record) : "it has a line break outside quotes";
    if (cause.empty()) continue;
    fail("decode_csv: the record {}: {}.", excerpt_of(text), cause);
  }
  return table.take(inputs[0].shape());
}

constexpr Primitive kDecodeCsv{
    .name = "decode_csv",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          require_strings("decode_csv", "records", inputs[0]);
          for (const Tensor& value : inputs.subspan(kFirstCsvDefault)) {
            outputs.push_back({value.dtype(), inputs[0].shape()});
          }
        },
    .evaluate = decode_csv_records,
};

}  // namespace

Outputs decode_csv(const Tensor& records, Inputs defaults, const CsvFormat& format) {
  check_csv_arguments("decode_csv", defaults, format);
  Outputs inputs{records, constant(format.missing), constant(format.columns)};
  for (const Tensor& value : defaults) inputs.push_back(value);
  return dispatch_all(kDecodeCsv, inputs, {format.delimiter, format.quotes});
}

std::vector<Tensor> first_csv_records(const std::string& path, int64_t count,
                                      const CsvFormat& format, Compression compression) {
  CsvFile file(path, compression, format);
  std::vector<Tensor> records;
  while (const CsvRecord* record = std::ssize(records) < count ? file.next() : nullptr) {
    if (record->problem) fail("{}", file.complaint(record->problem));
    if (record->is_blank() || record->is_only_delimiters) continue;
    std::vector<std::string> fields;
    for (const CsvRecord::Field& field : record->fields) fields.push_back(field.unescaped());
    records.push_back(constant(fields));
  }
  return records;
}

}  // namespace ef::io
