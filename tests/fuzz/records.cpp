// TFRecord files and what they hold: Example messages, tensors and cached datasets. The input's
// last byte chooses the reader.
#include <zlib.h>

#include "eagerflow/data/files.h"
#include "eagerflow/io/example.h"
#include "eagerflow/ops/create.h"
#include "io/byte_reader.h"
#include "io/tensor_message.h"
#include "target.h"

namespace ef::fuzz {
namespace {

enum RecordsReader : uint8_t { kFile, kFramed, kCache, kMessage, kExample, kLists, kTensor, kAll };

/// The input is pieces, each after a byte with its length. They get right checksums.
std::string framed_pieces(std::string_view input) {
  std::string file;
  while (!input.empty()) {
    const std::string_view piece = input.substr(1, static_cast<uint8_t>(input[0]));
    io::append_record(file, piece);
    input.remove_prefix(1 + piece.size());
  }
  return file;
}

std::string pieces_of_file(const std::string& path) {
  std::string pieces;
  io::RecordReader reader(path, io::Compression::None);
  while (const auto record = reader.next())
    (pieces += static_cast<char>(record->size())) += *record;
  return pieces;
}

std::string zlib_stream(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string stream(size, 0);
  compress(reinterpret_cast<Bytef*>(stream.data()), &size,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return stream.substr(0, size);
}

void read_record_file(std::string_view bytes, io::Compression compression) {
  Files files{put_file("records", bytes)};
  files.compression = compression;
  // A few compressed bytes may hold very many records.
  for (const Nest& record : tf_records(files).take(100)) digest(record);
}

Dataset dataset_to_cache(unsigned choice) {
  const Dataset rows = Dataset::from_tensor_slices(
      Nest::tuple({constant(std::vector<std::string>{"a", "bc", ""}), ones({3, choice % 2})}));
  return choice % 4 < 2 ? rows : rows.batch(2);
}

std::vector<io::FeatureSpec> feature_specs(unsigned choice) {
  const auto kind = static_cast<io::FeatureSpec::Kind>(choice % 4);
  const Shape shape = choice / 4 % 2 == 0 ? Shape() : Shape{choice / 8 % 4};
  return {{"f", float32, shape, kind},
          {"i", int64, {}, kind, constant(int64_t{7})},
          {"s", DType::String, shape, kind, {}, choice < 16}};
}

void read_records_input(std::string_view input, unsigned reader, unsigned choice) {
  if (reader == kFile) return read_record_file(input, static_cast<io::Compression>(choice % 3));
  if (reader == kFramed) {
    std::string file = framed_pieces(input);
    file.resize(file.size() - std::min<size_t>(file.size(), choice / 2));
    if (choice % 2 == 0) return read_record_file(file, io::Compression::None);
    // Two streams, which meet inside a record.
    const size_t half = file.size() / 2;
    return read_record_file(zlib_stream(file.substr(0, half)) + zlib_stream(file.substr(half)),
                            io::Compression::Zlib);
  }
  if (reader == kCache) {
    put_file("data.eagerflow-cache", framed_pieces(input));
    for (const Nest& element : cache_in_file(dataset_to_cache(choice), "data")) digest(element);
  } else if (reader == kMessage) {
    const auto message = static_cast<io::Message>(choice % 9);
    const std::string written = io::encode_message(message, io::decode_message(message, input));
    require(io::encode_message(message, io::decode_message(message, written)) == written,
            "a message that was written reads back");
  } else if (reader == kExample) {
    const Tensor batch = constant(std::vector<std::string_view>{input, ""});
    digest(io::parse_example(choice < 16 ? constant(input) : batch, feature_specs(choice)));
  } else if (reader == kLists) {
    digest(io::parse_feature_lists(constant(input), feature_specs(choice)));
  } else {
    digest(io::decode_tensor(input));
  }
}

void fuzz_records(std::string_view input) {
  const unsigned reader = take_choice(input) % kAll, choice = take_choice(input) % 32;
  // In a copy, reading past the end is not hidden by the options.
  const std::vector<char> bytes(input.begin(), input.end());
  attempt([&] { read_records_input({bytes.data(), bytes.size()}, reader, choice); });
}

Seeds record_seeds() {
  Seeds seeds;
  const auto add = [&](const std::string& bytes, unsigned reader, unsigned choice) {
    seeds.push_back(bytes + static_cast<char>(choice) + static_cast<char>(reader));
  };
  for (unsigned compression = 0; compression < 3; ++compression) {
    io::RecordWriter writer("written", static_cast<io::Compression>(compression));
    for (const char* record : {"first", "", "third"}) writer.write(record);
    writer.close();
    add(read_file_bytes("written"), kFile, compression);
  }
  for (unsigned choice = 0; choice < 4; ++choice) {
    remove_file("written.eagerflow-cache");
    for (const Nest& element : cache_in_file(dataset_to_cache(choice), "written")) digest(element);
    add(pieces_of_file("written.eagerflow-cache"), kCache, choice);
    add(pieces_of_file("written.eagerflow-cache"), kFramed, choice);
  }
  const Nest features =
      Nest::dict({{"f", constant(1.f)}, {"i", constant(int64_t{-2})}, {"s", constant("text")}});
  std::vector<std::pair<std::string, Nest>> steps;
  for (const std::string& key : features.keys()) {
    steps.emplace_back(key, Nest::list({features[key], features[key]}));
  }
  const std::string sequence = io::encode_message(
      io::Message::SequenceExample, Nest::tuple({features, Nest::dict(std::move(steps))}));
  add(sequence, kMessage, static_cast<unsigned>(io::Message::SequenceExample));
  for (unsigned kind = 0; kind < 4; ++kind) {
    add(sequence, kExample, kind);
    add(sequence, kLists, kind);
  }
  for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
    add(io::encode_tensor(zeros({2, 1}, static_cast<DType>(dtype))), kTensor, 0);
  }
  return seeds;
}

}  // namespace

const Target kRecords{"records", fuzz_records, record_seeds};

}  // namespace ef::fuzz
