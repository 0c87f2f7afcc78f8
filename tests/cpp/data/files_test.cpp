#include "eagerflow/data/files.h"

#include <gtest/gtest.h>

#include "eagerflow/io/example.h"
#include "eagerflow/io/file.h"

namespace ef {
namespace {

TEST(Files, ExamplesComeBackFromARecordFile) {
  const std::string path = testing::TempDir() + "numbers.tfrecord.gz";
  io::RecordWriter writer(path, io::Compression::Gzip);
  for (const int64_t n : {3, 4, 5}) {
    writer.write(io::encode_message(io::Message::Example, Nest::dict({{"n", constant(n)}})));
  }
  writer.close();

  Files files{path};
  files.compression = io::Compression::Gzip;
  const std::vector<io::FeatureSpec> features{{.name = "n", .dtype = int64}};
  const auto parse = [&](const Tensor& record) { return io::parse_example(record, features); };
  const Nest batch = tf_records(files).map(pure(parse)).batch(3).get_single_element();
  EXPECT_EQ(batch["n"].tensor().to_vector<int>(), (std::vector{3, 4, 5}));
  remove_file(path);
}

}  // namespace
}  // namespace ef
