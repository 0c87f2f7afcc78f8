// Datasets that read files. Each holds one block of a file at a time, however long the file is.
#pragma once

#include "eagerflow/data/dataset.h"
#include "eagerflow/io/csv.h"
#include "eagerflow/ops/image.h"

namespace ef {

/// Which files to read, and how.
struct Files {
  /// A dataset of string scalars.
  Files(Dataset names) : paths(std::move(names)) {}
  Files(const std::vector<std::string>& names)
      : paths(Dataset::from_tensor_slices(constant(names))) {}
  Files(std::initializer_list<std::string> names) : Files(std::vector<std::string>(names)) {}

  Dataset paths;
  io::Compression compression = io::Compression::None;
  /// With more than 1, records are taken in turn from that many files.
  int64_t parallel_reads = 1;
};

/// The paths that match any of these shell patterns. Throws InvalidArgument if none does.
Dataset list_files(const Tensor& patterns, bool shuffle = true, std::optional<int64_t> seed = {});

/// Lines, without carriage returns, line feeds or a byte-order mark.
Dataset text_lines(const Files& files);
Dataset fixed_length_records(const Files& files, int64_t record_bytes, int64_t header_bytes = 0,
                             int64_t footer_bytes = 0);
Dataset tf_records(const Files& files);
/// Tuples of scalars. For `defaults`, see io::decode_csv(). Blank lines are skipped, unless there
/// is only one column: then they are missing values.
Dataset csv_records(const Files& files, const std::vector<Tensor>& defaults,
                    const io::CsvFormat& format = {}, bool header = false);

/// What becomes of an image whose aspect ratio is not the one asked for.
enum class AspectFit : uint8_t { Stretch, Crop, Pad };

struct ImageLoading {
  int64_t height = 256, width = 256, channels = 3;
  image::ResizeMethod method = image::ResizeMethod::Bilinear;
  AspectFit fit = AspectFit::Stretch;
  bool channels_first = false;
};

/// These replace each element, or the first part of each tuple, by what the file of that name
/// holds: a resized image, or at most `most_bytes` of text (if that is not negative).
Dataset load_images(const Dataset& paths, const ImageLoading& loading = {});
Dataset load_texts(const Dataset& paths, int64_t most_bytes = -1);

/// Like Dataset::cache(), in the file `prefix` + ".eagerflow-cache", which later programs use too.
/// The file appears only once a pass has reached the end without an error.
Dataset cache_in_file(const Dataset& dataset, const std::string& prefix);

}  // namespace ef
