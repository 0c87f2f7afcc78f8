// CSV, lines and records of a fixed length. The input is a file, then three bytes of options.
#include "eagerflow/data/files.h"
#include "eagerflow/ops/create.h"
#include "target.h"

namespace ef::fuzz {
namespace {

constexpr size_t kReaderBlockBytes = 128 << 10;

/// A hash of the elements and of where errors come. It goes on after a few of those.
uint64_t digest_elements(const Dataset& dataset) {
  DatasetIterator iterator(dataset);
  uint64_t sum = 0;
  bool more = true;
  for (int errors = 0; more && errors < 3;) {
    const bool sound = attempt([&] {
      const std::optional<Nest> element = iterator.next();
      more = element.has_value();
      if (more) sum = sum * 31 + digest(*element);
    });
    if (!sound) sum = sum * 31 + ++errors;
  }
  return sum;
}

std::vector<Tensor> csv_defaults(unsigned choice) {
  const Tensor kinds[] = {constant(""),        constant(1),          constant(1.f),
                          zeros({0}, float64), constant(int64_t{1}), zeros({0}, DType::String)};
  std::vector<Tensor> defaults;
  for (unsigned i = 0; i <= choice % 3; ++i) defaults.push_back(kinds[(choice / 3 + i) % 6]);
  return defaults;
}

void fuzz_text_files(std::string_view input) {
  const unsigned reader = take_choice(input), flags = take_choice(input);
  const unsigned number = take_choice(input);
  const std::vector<Tensor> defaults = csv_defaults(number);
  io::CsvFormat format{.delimiter = ",;\t\""[flags % 4],
                       .quotes = (flags & 4) == 0,
                       .missing = (flags & 8) == 0 ? "" : "NA",
                       .empty_rows = static_cast<io::EmptyRows>(flags / 64 % 3)};
  for (size_t i = 0; (flags & 16) != 0 && i < defaults.size(); ++i) format.columns.push_back(2 * i);
  const auto read_csv = [&](std::string_view text, bool header) {
    return digest_elements(csv_records({put_file("text", text)}, defaults, format, header));
  };

  switch (reader % 6) {
    case 0:
      read_csv(input, (flags & 32) != 0);
      break;
    case 1: {
      // A long header puts the end of the reader's first block inside the input.
      const size_t inside = input.size() * reader / 256;
      const std::string rest = "\n" + std::string(input);
      const std::string name(kReaderBlockBytes - 3 - inside, 'x');
      require(read_csv('"' + name + '"' + rest, true) == read_csv("\"x\"" + rest, true),
              "records do not depend on where a block ends");
      break;
    }
    case 2:
      attempt([&] { digest(io::first_csv_records(put_file("text", input), number, format)); });
      break;
    case 3:
      attempt([&] {
        for (const Tensor& column : io::decode_csv(constant(input), defaults, format)) {
          digest(column);
        }
      });
      break;
    case 4:
      digest_elements(text_lines({put_file("text", input)}));
      break;
    default:
      digest_elements(
          fixed_length_records({put_file("text", input)}, 1 + number, flags % 16, flags / 16));
  }
}

Seeds text_file_seeds() {
  Seeds seeds;
  for (const std::string text :
       {"a,1,2.5\n\"b,\"\"c\"\"\n\",-3,1e9\n,,\n", "\xEF\xBB\xBFx,+7, inf\r\n\r\n,,\r\ny,8,nan"}) {
    for (char reader = 0; reader < 6; ++reader) seeds.push_back(text + '\2' + '\0' + reader);
  }
  return seeds;
}

}  // namespace

const Target kTextFiles{"text_files", fuzz_text_files, text_file_seeds};

}  // namespace ef::fuzz
