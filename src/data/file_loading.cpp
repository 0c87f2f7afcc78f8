// Turning a dataset of paths into one of what the files hold.
#include "core/fail.h"
#include "data/node.h"
#include "eagerflow/data/files.h"
#include "eagerflow/io/bytes.h"
#include "eagerflow/io/image_codecs.h"
#include "eagerflow/ops/shape.h"
#include "io/byte_reader.h"
#include "io/operands.h"
#include "ops/image_proportions.h"
#include "ops/support.h"

namespace ef {
namespace {

Dataset with_files_loaded(const Dataset& paths, const char* name,
                          const std::function<Tensor(const Tensor&)>& load) {
  ElementFunction function = pure([=](const Nest& element) -> Nest {
    if (!element.is_sequence()) return load(element);
    std::vector<Nest> parts(element.items().begin(), element.items().end());
    parts.at(0) = load(element[0]);
    return Nest::tuple(std::move(parts));
  });
  function.name = name;
  return paths.map(std::move(function), kAutotune);
}

// Attrs: the most bytes to keep, or -1.
constexpr Primitive kTextOfFile{
    .name = "text_of_file",
    .infer = infer_like_first_input,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const std::string_view stored =
          io::without_byte_order_mark(io::only_string(inputs[0]), io::source_file_of(inputs[0]));
      std::string text;
      text.reserve(stored.size());
      for (const char byte : stored) {
        if (byte == '\n' && text.ends_with('\r')) text.pop_back();
        text += byte;
      }
      return {constant(std::string_view(text).substr(0, attrs[0]))};
    },
};

}  // namespace

Dataset load_images(const Dataset& paths, const ImageLoading& loading) {
  pipeline::check_at_least("load_images", "height", loading.height, 1);
  pipeline::check_at_least("load_images", "width", loading.width, 1);
  return with_files_loaded(paths, "loading images", [=](const Tensor& path) {
    Tensor pixels = io::decode_image(io::read_file(path), {.channels = loading.channels});
    if (loading.fit == AspectFit::Crop)
      pixels = image::crop_to_proportions(pixels, loading.height, loading.width);
    const auto resize = loading.fit == AspectFit::Pad ? image::resize_with_pad : image::resize;
    pixels = resize(pixels, loading.height, loading.width, {.method = loading.method});
    return loading.channels_first ? transpose(pixels, {2, 0, 1}) : pixels;
  });
}

Dataset load_texts(const Dataset& paths, int64_t most_bytes) {
  return with_files_loaded(paths, "loading texts", [=](const Tensor& path) {
    return dispatch(kTextOfFile, {io::read_file(path)}, {most_bytes < 0 ? -1 : most_bytes});
  });
}

}  // namespace ef
