// The cases of workloads/features.ini that are expressions, in C++.
#pragma once

#include <functional>
#include <string>

#include "eagerflow/eagerflow.h"

namespace ef {

using Call = std::function<void()>;

inline Call compiled(std::function<Nest()> body) { return function(std::move(body)); }

// clang-format off
#define INPUT(name) const Tensor name = read_(#name)
#define CASE(name, ...) if (is(name)) return [=, this]() mutable { __VA_ARGS__; }
#define COMPILED(name, ...) if (is(name)) return compiled([=, this] { return Nest(__VA_ARGS__); })
// clang-format on

/// The inputs of one case. Those that it does not use are undefined.
class Expressions {
 public:
  explicit Expressions(std::function<Tensor(std::string_view)> read) : read_(std::move(read)) {}

  /// The call of "family/name", which refers to this object. Empty if there is none.
  Call find(const std::string& key) {
    const std::string family = key.substr(0, key.find('/'));
    name_ = key.substr(family.size() + 1);
    if (family == "element-wise") return element_wise();
    if (family == "reductions") return reductions();
    if (family == "shapes and indexing") return shapes_and_indexing();
    if (family == "sorting" || family == "segments") return sorting_and_segments();
    if (family == "linear algebra" || family == "convolution and pooling") return products();
    if (family == "random" || family == "distributions") return random();
    if (family == "images") return of_images();
    if (family == "strings") return of_strings();
    if (family == "sparse") return of_sparse(SparseTensor::from_dense(rare));
    if (family == "ragged") return of_ragged();
    if (family == "datasets") return datasets(Dataset::from_tensor_slices(records));
    if (family == "saving and loading") return saving();
    if (family == "graphs" || family == "functions") return graphs();
    return {};
  }

 private:
  bool is(std::string_view name) const { return name == name_; }

  Call element_wise() {
    CASE("add", x + y);
    CASE("add a row", x + row);
    CASE("scale narrow rows", narrow * strided_slice(narrow, {0}));
    CASE("divide", x / y);
    CASE("floor_mod", x % y);
    CASE("integer floor_divide", floor_divide(counts, 7));
    CASE("less", x < y);
    CASE("where", where(mask, x, y));
    CASE("pow", pow(x, y));
    CASE("atan2", atan2(x, y));
    CASE("igamma", igamma(row, row));
    CASE("gelu", gelu(x));
    CASE("cast from bytes", cast(photo, float32));
    CASE("cast to half", cast(x, float16));
    const std::pair<const char*, Tensor (*)(const Tensor&)> unary[] = {
        {"sqrt", sqrt},        {"exp", exp},       {"log", log},         {"sin", sin},
        {"tan", tan},          {"tanh", tanh},     {"asinh", asinh},     {"erf", erf},
        {"erfinv", erfinv},    {"lgamma", lgamma}, {"digamma", digamma}, {"sigmoid", sigmoid},
        {"softplus", softplus}};
    for (const auto& op : unary) CASE(op.first, op.second(x));
    return {};
  }

  Call reductions() {
    CASE("sum", reduce_sum(x));
    CASE("sum of rows", reduce_sum(x, 1));
    CASE("sum of columns", reduce_sum(x, 0));
    CASE("max of narrow rows", reduce_max(narrow, 1));
    CASE("mean of narrow columns", reduce_mean(narrow, 0));
    CASE("any", reduce_any(mask, 0));
    CASE("variance", reduce_variance(x, 1));
    CASE("logsumexp", reduce_logsumexp(x, 1));
    CASE("norm", norm(x));
    CASE("argmax of rows", argmax(x, 1));
    CASE("argmax of columns", argmax(x, 0));
    CASE("cumsum of rows", cumsum(x, 1));
    CASE("cumsum of columns", cumsum(x, 0));
    CASE("softmax", softmax(x));
    CASE("softmax of narrow rows", softmax(narrow));
    CASE("log_softmax of columns", log_softmax(x, 0));
    return {};
  }

  Call shapes_and_indexing() {
    CASE("transpose", transpose(x));
    CASE("channels first", transpose(images, {0, 3, 1, 2}));
    CASE("concat", concat({x, y}, 1));
    CASE("stack", stack({x, y}, 2));
    CASE("strided slice", strided_slice(x, {Slice{1}, Slice{.step = 2}}));
    CASE("reverse", reverse(x, {1}));
    CASE("roll", roll(x, {3}, {1}));
    CASE("tile", tile(narrow, {1, 3}));
    CASE("repeat", repeat(x, Dim(3), 1));
    CASE("pad", pad(x, {1, 3}, {2, 4}));
    CASE("reflect", pad(x, {1, 3}, {2, 4}, PadMode::Reflect));
    CASE("one_hot", one_hot(labels, 1021));
    CASE("band_part", band_part(x, -1, 0));
    CASE("gather rows", gather(x, row_ids));
    CASE("gather columns", gather(x, column_ids, 1));
    CASE("gather elements", gather(flat, ids));
    CASE("scatter", tensor_scatter_nd_add(x, expand_dims(row_ids, 1), y));
    CASE("boolean_mask", boolean_mask(x, mask));
    CASE("nonzero", where(mask));
    return {};
  }

  Call sorting_and_segments() {
    CASE("sort rows", sort(x));
    CASE("sort a vector", sort(flat));
    CASE("argsort", argsort(x));
    CASE("top_k", top_k(x, 7));
    CASE("median", quantile(x, constant(0.5F), 1));
    CASE("searchsorted", searchsorted(ordered, y));
    CASE("unique", unique(ids));
    CASE("sum of rows", unsorted_segment_sum(x, row_ids, 613));
    CASE("sum of elements", unsorted_segment_sum(flat, ids, 97));
    CASE("max of elements", unsorted_segment_reduce(SegmentOp::Max, flat, ids, 97));
    CASE("sorted mean", segment_reduce(SegmentOp::Mean, flat, ordered_ids));
    CASE("bincount", bincount(ids));
    CASE("histogram", bincount(histogram_bins(flat, linspace(0, 1, 2, flat.dtype()), 97), {}, 97));
    return {};
  }

  Call products() {
    CASE("matmul", matmul(square, square));
    CASE("matvec", matvec(x, row));
    CASE("many matmuls", matmul(matrices, matrices));
    CASE("einsum", einsum("bik,bjk->bij", {sequences, sequences}));
    CASE("cholesky", cholesky(positive));
    CASE("many choleskys", cholesky(matrices));
    CASE("triangular_solve", triangular_solve(lower, square));
    CASE("solve", solve(square, slice_axis(square, 1, 0, 1)));
    CASE("inv", inv(square));
    CASE("many invs", inv(matrices));
    CASE("slogdet", slogdet(square));
    CASE("qr", qr(square));
    CASE("tall qr", qr(tall));
    CASE("eigh", eigh(positive));
    CASE("eigvalsh", eigvalsh(positive));
    CASE("many eighs", eigh(matrices));
    CASE("svd", svd(square));
    CASE("tall svd", svd(tall));
    CASE("singular values", singular_values(square));
    CASE("conv2d", convolution(maps, filters, {.padding = Padding::Same}));
    CASE("strided conv2d", convolution(maps, filters, {.strides = {2}, .padding = Padding::Same}));
    CASE("max_pool", max_pool(maps, {.window = {3}, .strides = {2}}));
    CASE("avg_pool", avg_pool(maps, {.window = {3}, .strides = {2}}));
    return {};
  }

  static Tensor draw(const Handle<Distribution>& of) { return of->log_prob(of->sample()); }

  Call random() {
    using namespace distributions;
    CASE("uniform", random_uniform(x.shape(), 0, 1, x.dtype()));
    CASE("integers", random_uniform(ids.shape(), 0, 97, int32));
    CASE("normal", random_normal(x.shape(), 0, 1, x.dtype()));
    CASE("truncated_normal", truncated_normal(x.shape(), 0, 1, x.dtype()));
    CASE("poisson", random_poisson(records));
    CASE("categorical", random_categorical(x, 3));
    CASE("shuffle", random_shuffle(narrow));
    CASE("dropout", dropout(x, 0.3));
    COMPILED("Normal", draw(make<Normal>({x, y})));
    COMPILED("Gamma", draw(make<Gamma>({records, records})));
    COMPILED("Bernoulli", draw(make<Bernoulli>({.logits = x})));
    COMPILED("Categorical", draw(make<Categorical>({.logits = x})));
    COMPILED("MultivariateNormalTriL",
             draw(make<distributions::MultivariateNormalTriL>({square, lower})));
    COMPILED("kl_divergence", kl_divergence(*make<Normal>({x, y}), *make<Normal>({y, x})));
    return {};
  }

  Tensor doubled(image::ResizeMethod method) const {
    return image::resize(images, images.shape()[1] * 2, images.shape()[2] * 2, {method});
  }

  Call of_images() {
    using namespace image;
    CASE("shrink", resize(images, 7, 89));
    CASE("enlarge", doubled(ResizeMethod::Bilinear));
    CASE("nearest", doubled(ResizeMethod::Nearest));
    CASE("bicubic", doubled(ResizeMethod::Bicubic));
    CASE("shrink bytes", resize(photo, 17, 173, {.antialias = true}));
    CASE("flip", flip_left_right(images));
    CASE("rot90", rot90(images, constant(1)));
    CASE("patches", extract_patches(images, {5, 5}, {3, 3}));
    CASE("contrast", adjust_contrast(images, 1.5));
    CASE("hue", adjust_hue(images, 0.1));
    CASE("saturation", adjust_saturation(images, 1.5));
    CASE("grayscale", rgb_to_grayscale(images));
    CASE("standardization", per_image_standardization(images));
    CASE("ssim", ssim(images, images, constant(1.0F)));
    CASE("decode_jpeg", io::decode_image(jpeg));
    CASE("encode_jpeg", io::encode_jpeg(photo));
    CASE("decode_png", io::decode_image(png));
    CASE("encode_png", io::encode_png(photo));
    return {};
  }

  Call of_strings() {
    const Tensor numbers = range(4999);
    const StaticHashTable table(
        strings::join(std::vector{constant("word"), strings::as_string(numbers)}), numbers,
        constant(-1));
    CASE("lower", strings::lower(texts));
    CASE("regex_replace", strings::regex_replace(texts, constant("[,.1]"), constant("")));
    CASE("split", strings::split(texts));
    CASE("join", strings::join(std::vector{words, words}, "-"));
    CASE("hash", strings::to_hash_bucket_fast(words, 997));
    CASE("lookup", table.lookup(words));
    CASE("unicode_decode", strings::unicode_decode(texts));
    CASE("as_string", strings::as_string(row));
    CASE("to_number", strings::to_number(numerals));
    return {};
  }

  Call of_sparse(const SparseTensor& sparse) {
    CASE("from_dense", SparseTensor::from_dense(rare));
    CASE("to_dense", sparse.to_dense());
    CASE("transpose", sparse.transposed({1, 0}));
    CASE("add", sparse_add(sparse, sparse));
    CASE("reduce_sum", sparse_reduce_sum(sparse, 1));
    CASE("matmul", sparse_dense_matmul(sparse, slice_axis(tall, 0, 0, rare.shape()[1])));
    return {};
  }

  Call of_ragged() {
    CASE("from_tensor", RaggedTensor::from_tensor(x, labels));
    const auto ragged = RaggedTensor::from_row_lengths(
        slice_axis(flat, 0, 0, reduce_sum(lengths).item<int32_t>()), lengths);
    CASE("to_tensor", ragged.to_tensor());
    CASE("reduce_mean", ragged_reduce(RaggedReduction::Mean, ragged, 1));
    CASE("gather", ragged.gather_rows(lengths % 7));
    CASE("concat", ragged_concat(std::vector{ragged, ragged}, 1));
    CASE("slice", ragged.slice_each_row({1, 3}));
    return {};
  }

  static void drain(const Dataset& dataset) {
    for (DatasetIterator elements(dataset); elements.next();) continue;
  }

  Call datasets(const Dataset& rows) {
    const auto squash = pure([](const Tensor& record) { return tanh(record); });
    const auto keeps = pure([](const Tensor& record) { return strided_slice(record, {0}) > 0.5; });
    const auto slices = pure([](const Nest& batch) { return Dataset::from_tensor_slices(batch); });
    CASE("elements", drain(rows));
    CASE("shuffle and batch", drain(rows.shuffle(997).batch(29)));
    CASE("map", drain(rows.map(squash).batch(29).prefetch(2)));
    CASE("filter", drain(rows.filter(keeps).batch(29)));
    CASE("padded_batch", drain(rows.padded_batch(29, {constant({17})})));
    CASE("interleave", drain(rows.batch(7).interleave(slices, 3).batch(29)));
    return {};
  }

  Call saving() {
    const auto model = make<Sequential>(Input({x.shape()[1]}));
    for (int i = 0; i < 5; ++i) model->add<Dense>({.units = x.shape()[1].value()});
    const std::string path = "checkpoint";
    save_weights(*model, path);
    CASE("write a checkpoint", save_weights(*model, path));
    CASE("read a checkpoint", load_weights(*model, path));
    const auto serve = function([&](const Tensor& input) { return model(input); });
    save_functions("saved", {{{"serve", Function(serve).concrete(TensorSpec{x.shape()})}}});
    CASE("load a saved model", SavedModel("saved"));
    return {};
  }

  static Tensor chain(const Tensor& x) { return tanh(x * x + x); }

  static Tensor slope(FunctionRef<Tensor(const Tensor&)> of, const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(of(x), x);
  }

  static Tensor softmax_jacobian(const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.jacobian(softmax(x), x);
  }

  Call graphs() {
    const auto link = [](const Tensor& each) { return chain(each); };
    const auto goes_on = [](const Nest& state) { return state[0].tensor() < 37; };
    const auto body = [](const Nest& state) {
      return Nest{state[0].tensor() + 1, chain(state[1])};
    };
    COMPILED("cond", cond(
                         strided_slice(x, {0, 0}) > 0, [&] { return Nest(chain(x)); },
                         [&] { return Nest(x); }));
    COMPILED("while_loop", while_loop(goes_on, body, {constant(0), records}));
    COMPILED("map_fn", map_fn([](const Nest& each) { return Nest(chain(each)); }, x));
    COMPILED("second derivative", slope([&](const Tensor& at) { return slope(link, at); }, x));
    COMPILED("jacobian", softmax_jacobian(row));
    const auto concrete = function(link).concrete(TensorSpec{x.shape(), x.dtype()});
    CASE("concrete function", concrete(x));
    const Tensor fed = placeholder(x.type());
    const Tensor fetched = chain(fed);
    const auto session = std::make_shared<Session>();
    CASE("Session.run", session->run({fetched}, {fed}, {x}));
    return {};
  }

  std::function<Tensor(std::string_view)> read_;
  std::string name_;
  // clang-format off
  INPUT(x); INPUT(y); INPUT(row); INPUT(flat); INPUT(narrow); INPUT(counts); INPUT(row_ids);
  INPUT(column_ids); INPUT(labels); INPUT(ids); INPUT(mask); INPUT(square); INPUT(positive);
  INPUT(tall); INPUT(matrices); INPUT(sequences); INPUT(maps); INPUT(filters); INPUT(images);
  INPUT(photo); INPUT(words); INPUT(texts); INPUT(rare); INPUT(lengths); INPUT(records);
  INPUT(ordered); INPUT(ordered_ids); INPUT(lower); INPUT(jpeg); INPUT(png); INPUT(numerals);
  // clang-format on
};

}  // namespace ef
