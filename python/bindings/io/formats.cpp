// The ops on files, examples, CSV and images, and the datasets of files.
#include "bindings.h"
#include "eagerflow/core/error.h"
#include "eagerflow/data/files.h"
#include "eagerflow/io/bytes.h"
#include "eagerflow/io/example.h"
#include "eagerflow/io/image_codecs.h"

namespace ef::python {
namespace {

using ColumnChoice = std::optional<std::vector<int64_t>>;

/// From a string, a path or a string tensor.
Tensor to_path_tensor(nb::handle path) {
  if (is_tensor(path) || !nb::hasattr(path, "__fspath__")) return to_tensor(path);
  return to_tensor(path.attr("__fspath__")());
}

/// Each of `features` is a named tuple of eagerflow.io._features.
std::vector<io::FeatureSpec> to_feature_specs(nb::handle features, bool of_steps) {
  if (!nb::hasattr(features, "items") || nb::len(features) == 0) {
    throw nb::value_error("parse_example: `features` must be a dict that is not empty.");
  }
  using Kind = io::FeatureSpec::Kind;
  std::vector<io::FeatureSpec> specs;
  for (nb::handle item : features.attr("items")()) {
    io::FeatureSpec& spec = specs.emplace_back();
    spec.name = to_text(nb::object(item[0]));
    const nb::object feature = item[1];
    const nb::object kind = nb::getattr(feature, "_kind", nb::none());
    const auto refuse = [&](const char* cause) {
      throw Error(ErrorKind::Value, "parse_example: the feature '" + spec.name + "' " + cause);
    };
    if (kind.is_none()) refuse("must be a FixedLenFeature, a VarLenFeature or the like.");
    spec.kind = static_cast<Kind>(to_integer(kind));
    spec.dtype = to_dtype(feature.attr("dtype"));
    if (spec.kind >= Kind::Sparse) continue;
    spec.shape = to_shape(feature.attr("shape"));
    if (const nb::object given = feature.attr("default_value"); !given.is_none()) {
      spec.default_value = to_tensor(given, spec.dtype);
    }
    if (spec.kind == Kind::FixedLength) {
      if (of_steps) refuse("is a list of steps, so it needs a FixedLenSequenceFeature.");
      continue;
    }
    spec.allow_missing = to_bool(feature.attr("allow_missing"));
    if (!of_steps && !spec.allow_missing) refuse("needs allow_missing=True.");
  }
  return specs;
}

io::CsvFormat to_csv_format(std::string_view delimiter, bool quotes, std::string_view missing,
                            const ColumnChoice& columns = {}) {
  if (delimiter.size() != 1) {
    throw Error(ErrorKind::InvalidArgument,
                "`field_delim` must be one character, but it is '" + std::string(delimiter) + "'.");
  }
  return {delimiter[0], quotes, std::string(missing), columns.value_or(std::vector<int64_t>())};
}

io::EmptyRows to_empty_rows(nb::handle given) {
  if (given.is_none()) return io::EmptyRows::Refuse;
  const std::string word(to_text(given));
  if (word == "skip") return io::EmptyRows::Skip;
  if (word == "defaults") return io::EmptyRows::Defaults;
  throw Error(ErrorKind::Value,
              "`empty_rows` must be 'skip', 'defaults' or None, but it is '" + word + "'.");
}

/// Unlike to_tensors(), it leaves each its own dtype.
std::vector<Tensor> to_csv_defaults(nb::handle defaults) {
  std::vector<Tensor> tensors;
  for (nb::handle value : defaults) tensors.push_back(to_tensor(value));
  return tensors;
}

/// From eagerflow.data._readers.Files.
Files to_files(nb::handle given) {
  Files files(nb::cast<const Dataset&>(given.attr("pipeline")));
  files.compression = io::compression_named(to_text(given.attr("compression")));
  files.parallel_reads = to_integer(given.attr("parallel_reads"));
  return files;
}

Tensor decode_jpeg_as_asked(const Tensor& contents, int64_t channels, int64_t ratio, bool fancy,
                            bool recover, double fraction, std::string_view method) {
  const bool accurate = method == "INTEGER_ACCURATE";
  if (!accurate && !method.empty() && method != "INTEGER_FAST") {
    throw Error(ErrorKind::InvalidArgument,
                "decode_jpeg: `dct_method` must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE'.");
  }
  return io::decode_image(contents, {channels, uint8, io::Frames::Only, ratio, fancy, accurate,
                                     recover ? fraction : 1});
}

Tensor encode_jpeg_as_asked(const Tensor& image, std::string_view format, int64_t quality,
                            bool progressive, bool optimize, bool downsample, std::string_view unit,
                            int64_t x_density, int64_t y_density) {
  const Shape wanted{none, none, format == "rgb" ? 3 : format == "grayscale" ? 1 : -1};
  if (!format.empty() && !compatible(image.shape(), wanted)) {
    throw Error(ErrorKind::InvalidArgument, "encode_jpeg: the format '" + std::string(format) +
                                                "' does not fit " + to_string(image.shape()) + ".");
  }
  if (unit != "in" && unit != "cm") {
    throw Error(ErrorKind::InvalidArgument, "encode_jpeg: `density_unit` must be 'in' or 'cm'.");
  }
  return io::encode_jpeg(
      image, {quality, progressive, optimize, downsample, unit == "cm", x_density, y_density});
}

}  // namespace

EF_BINDINGS(file_bytes) {
  def(m, "read_file(filename, name=None)", "A file's bytes, as a string scalar.",
      [](nb::handle path) { return io::read_file(to_path_tensor(path)); });
  def(m, "write_file(filename, contents, name=None)",
      "Replaces a file all at once, and makes missing folders. In a graph it returns the op.",
      [](nb::handle path, const Tensor& contents) {
        const Tensor done = io::write_file(to_path_tensor(path), contents);
        return done.is_symbolic() ? Nest(done) : Nest();
      });
  def(m, "matching_files(pattern, name=None)", "The paths that match shell patterns, sorted.",
      [](nb::handle pattern) { return io::matching_files(to_path_tensor(pattern)); });
  def(m, "decode_raw(input_bytes, out_type, little_endian=True, fixed_length=None, name=None)",
      "Adds a last axis of the numbers that each string's bytes hold.", &io::decode_raw);
  def(m, "encode_base64(input, pad=False, name=None)",
      "Each string in base64, with '-' and '_' as the last two digits.", &io::encode_base64);
  def(m, "decode_base64(input, name=None)", "The inverse of `encode_base64`.", &io::decode_base64);
  def(m, "serialize_tensor(tensor, name=None)", "A tensor as a TensorProto message.",
      &io::serialize_tensor);
  def(m, "parse_tensor(serialized, out_type, name=None)", "The inverse of `serialize_tensor`.",
      &io::parse_tensor);
  def(m,
      "decode_csv(records, record_defaults, field_delim=',', use_quote_delim=True, na_value='', "
      "select_cols=None, name=None)",
      "A tensor for each column. An empty default means that the column must not be missing.",
      [](const Tensor& records, nb::handle defaults, std::string_view delimiter, bool quotes,
         std::string_view missing, const ColumnChoice& columns) {
        return io::decode_csv(records, to_csv_defaults(defaults),
                              to_csv_format(delimiter, quotes, missing, columns));
      });
}

EF_BINDINGS(examples) {
  const auto parse = [](const Tensor& serialized, nb::handle features) {
    return io::parse_example(serialized, to_feature_specs(features, false));
  };
  def(m, "parse_example(serialized, features, ?example_names=None, name=None)",
      "A dict of the `features` of a vector of serialized Examples, or of one.", parse);
  def(m, "parse_single_example(serialized, features, ?example_names=None, name=None)",
      "A dict of the `features` of one serialized Example.", parse);
  def(m, "parse_feature_lists(serialized, features)",
      "A dict of these feature lists of one serialized SequenceExample.",
      [](const Tensor& serialized, nb::handle features) {
        return io::parse_feature_lists(serialized, to_feature_specs(features, true));
      });
  def(m, "encode_message(kind, value)", "The bytes of a message of the Example family.",
      [](int kind, const Nest& value) {
        const std::string bytes = io::encode_message(static_cast<io::Message>(kind), value);
        return nb::bytes(bytes.data(), bytes.size());
      });
  def(m, "decode_message(kind, serialized)", "The inverse of `encode_message`.",
      [](int kind, std::string_view bytes) {
        return io::decode_message(static_cast<io::Message>(kind), bytes);
      });

  const nb::class_<io::RecordWriter> writer =
      nb::class_<io::RecordWriter>(m, "RecordWriter", "Writes a TFRecord file.")
          .def(
              "__init__",
              [](io::RecordWriter* self, nb::handle path, nb::handle compression, int level) {
                new (self) io::RecordWriter(std::string(to_text(path)),
                                            io::compression_named(to_text(compression)), level);
              },
              nb::arg("path"), nb::arg("compression"), nb::arg("level"), "Replaces the file.");
  def(writer, "write(self, record)", "Appends a byte string.",
      [](io::RecordWriter& self, std::string_view record) { self.write(record); });
  def(writer, "flush(self)", "Hands the records so far to the system.",
      [](io::RecordWriter& self) { self.flush(); });
  def(writer, "close(self)", "Finishes the file.", [](io::RecordWriter& self) { self.close(); });
}

EF_BINDINGS(image_codecs) {
  using io::Frames;
  def(m, "decode_image(contents, channels=None, dtype=uint8, ?name=None, expand_animations=True)",
      "The pixels of a JPEG, PNG, GIF or BMP image. An expanded GIF has a first axis of frames.",
      [](const Tensor& contents, const Dim& channels, DType dtype, bool expand) {
        return io::decode_image(
            contents, {channels.value_or(0), dtype, expand ? Frames::OfGif : Frames::First});
      });
  def(m,
      "decode_jpeg(contents, channels=0, ratio=1, fancy_upscaling=True, "
      "try_recover_truncated=False, acceptable_fraction=1, dct_method='', name=None)",
      "The uint8 pixels of a JPEG image, or of a still image of another format.",
      &decode_jpeg_as_asked);
  def(m, "decode_png(contents, channels=0, dtype=uint8, name=None)",
      "The pixels of a PNG image, or of a still image of another format.",
      [](const Tensor& contents, int64_t channels, DType dtype) {
        return io::decode_image(contents, {channels, dtype, Frames::Only});
      });
  def(m, "decode_bmp(contents, channels=0, name=None)",
      "The uint8 pixels of a BMP image, or of a still image of another format.",
      [](const Tensor& contents, int64_t channels) {
        return io::decode_image(contents, {channels, uint8, Frames::Only});
      });
  def(m, "decode_gif(contents, name=None)", "The frames of a GIF: (frames, height, width, 3).",
      [](const Tensor& contents) {
        return io::decode_image(contents, {3, uint8, Frames::Always});
      });
  def(m, "is_jpeg(contents, name=None)", "Whether the bytes begin as a JPEG image does.",
      &io::is_jpeg);
  def(m,
      "encode_jpeg(image, format='', quality=95, progressive=False, optimize_size=False, "
      "chroma_downsampling=True, density_unit='in', x_density=300, y_density=300, "
      "!xmp_metadata='', name=None)",
      "A uint8 image of 1 or 3 channels as JPEG.", &encode_jpeg_as_asked);
  def(m, "encode_png(image, compression=-1, name=None)",
      "Each uint8 or uint16 image, of 1 to 4 channels, as PNG.", &io::encode_png);
}

EF_BINDINGS(file_datasets) {
  def(m, "data_list_files(patterns, shuffle, seed)", "The paths that match.", &list_files);
  def(m, "data_text_lines(files)", "The files' lines.",
      [](nb::handle files) { return text_lines(to_files(files)); });
  def(m, "data_tf_records(files)", "The records of TFRecord files.",
      [](nb::handle files) { return tf_records(to_files(files)); });
  def(m, "data_fixed_length_records(files, length, header, footer)", "Records of one length.",
      [](nb::handle files, int64_t length, int64_t header, int64_t footer) {
        return fixed_length_records(to_files(files), length, header, footer);
      });
  def(m,
      "data_csv_records(files, defaults, header, delimiter, quotes, missing, columns, empty_rows)",
      "A tuple for each record of CSV files.",
      [](nb::handle files, nb::handle defaults, bool header, std::string_view delimiter,
         bool quotes, std::string_view missing, const ColumnChoice& columns,
         nb::handle empty_rows) {
        io::CsvFormat format = to_csv_format(delimiter, quotes, missing, columns);
        format.empty_rows = to_empty_rows(empty_rows);
        return csv_records(to_files(files), to_csv_defaults(defaults), format, header);
      });
  def(m, "first_csv_records(path, count, delimiter, quotes, compression)",
      "The fields of a file's first records.",
      [](const std::string& path, int64_t count, std::string_view delimiter, bool quotes,
         std::string_view compression) {
        return io::first_csv_records(path, count, to_csv_format(delimiter, quotes, ""),
                                     io::compression_named(compression));
      });
  def(m, "data_load_images(paths, height, width, channels, method, fit, channels_first)",
      "Replaces each path by its image.",
      [](const Dataset& paths, int64_t height, int64_t width, int64_t channels,
         std::string_view method, int fit, bool channels_first) {
        return load_images(paths, {height, width, channels, image::resize_method_named(method),
                                   static_cast<AspectFit>(fit), channels_first});
      });
  def(m, "data_load_texts(paths, most_bytes)", "Replaces each path by its text.", &load_texts);
  def(m, "data_cache_in_file(pipeline, prefix)", "Keeps the elements in a file.", &cache_in_file);
}

}  // namespace ef::python
