#include "eagerflow/nn/layers/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "eagerflow/graph/graph.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/strings.h"
#include "nn/layer_state.h"
#include "nn/layers/categories.h"
#include "nn/layers/support.h"
#include "ops/shape_arithmetic.h"

namespace ef {

struct VocabularyLayer::Tally {
  struct Entry {
    int64_t count = 0;
    int64_t documents = 0;
    int64_t last_document = -1;
    int64_t integer = 0;  // the token, if tokens are integers
  };
  /// By the token's bytes.
  std::unordered_map<std::string, Entry> entries;
  int64_t documents = 0;
};

VocabularyLayer::VocabularyLayer(DType token_type, LookupOptions options, LayerOptions common)
    : AdaptableLayer(std::move(common)), lookup_(std::move(options)), token_type_(token_type) {
  if (lookup_.oov_token.is_none()) lookup_.oov_token = token_type == int64 ? Value(-1) : "[UNK]";
  disable_autocast();
}

VocabularyLayer::~VocabularyLayer() = default;

void VocabularyLayer::list_options(FieldList& fields) {
  lookup_.list_fields(fields);
  Layer::list_options(fields);
}

void VocabularyLayer::configure() {
  Layer::configure();
  LookupOptions& o = lookup_;
  mode_ = check_category_mode(*this, o.output_mode, true);
  check_option(*this, o.num_oov_indices >= 0 && o.num_oov_indices <= int64_t{1} << 62,
               "num_oov_indices", "from 0 to 2^62", o.num_oov_indices);
  check_option(*this, o.max_tokens.value_or(INT64_MAX) > std::max<int64_t>(first_known() - 1, 1),
               "max_tokens", "more than 1, and enough for the special tokens",
               to_value(o.max_tokens));
  check_option(*this, o.max_tokens || !o.pad_to_max_tokens, "max_tokens",
               "given with `pad_to_max_tokens`", {});
  check_option(*this, !o.invert || mode_ == CategoryMode::Index, "output_mode",
               "'int' with `invert`", o.output_mode);
  const bool weighted = mode_ == CategoryMode::TfIdf && o.vocabulary.defined();
  check_option(*this, o.idf_weights.defined() == weighted, "idf_weights",
               "given exactly when a vocabulary is and `output_mode` is 'tf_idf'", o.idf_weights);
  const GraphScope no_graph(nullptr);
  index_vocabulary();
}

int64_t VocabularyLayer::first_unknown() const {
  return !lookup_.mask_token.is_none() && mode_ == CategoryMode::Index ? 1 : 0;
}

Tensor VocabularyLayer::special_tokens() const {
  const Tensor unknown =
      fill({lookup_.num_oov_indices}, token_tensor(lookup_.oov_token, token_type_));
  if (first_unknown() == 0) return unknown;
  return concat({fill({1}, token_tensor(lookup_.mask_token, token_type_)), unknown}, 0);
}

Tensor VocabularyLayer::as_tokens(const Tensor& x) const {
  if ((x.dtype() == DType::String) == (token_type_ == DType::String)) return cast(x, token_type_);
  // A layer that is built from shapes alone is tried on floats.
  if (ProbeScope::active() && x.is_symbolic())
    return placeholder({token_type_, without_expressions(x.shape())});
  if (ProbeScope::active() || x.shape().size() == Dim(0)) return zeros(x.shape(), token_type_);
  fail(ErrorKind::Value, "{} takes tokens of dtype {}, but got {}.", class_name(), token_type_,
       x.dtype());
}

void VocabularyLayer::index_vocabulary() {
  const LookupOptions& o = lookup_;
  Tensor tokens = o.vocabulary.defined() ? as_tokens(o.vocabulary) : zeros({0}, token_type_);
  check_option(*this, tokens.rank() == 1, "vocabulary", "a list of tokens", tokens);
  const int64_t given = tokens.size(), special = first_known();
  const bool has_special =
      given >= special &&
      reduce_all(equal(slice_axis(tokens, 0, 0, special), special_tokens())).item<bool>();
  if (has_special) tokens = slice_axis(tokens, 0, special, given - special);

  KeyIndex index(tokens);
  const Tensor repeats = not_equal(index.find(tokens), range(0, tokens.size(), 1, int64));
  if (reduce_any(repeats).item<bool>()) {
    fail(ErrorKind::Value, "{}: the vocabulary repeats {}.", class_name(),
         format_elements(boolean_mask(tokens, repeats)));
  }
  for (const Value& reserved : {o.mask_token, o.invert ? o.oov_token : Value()}) {
    if (reserved.is_none() || index.find(token_tensor(reserved, token_type_)).item() < 0) continue;
    fail(ErrorKind::Value,
         "{}: {} is reserved. A vocabulary may start with the mask token, if it has an index, and "
         "then the OOV token {} times, but hold them nowhere else.",
         class_name(), to_string(reserved), o.num_oov_indices);
  }
  const int64_t size = special + tokens.size();
  check_option(*this, size <= o.max_tokens.value_or(size), "max_tokens",
               fmt::format("at least the vocabulary's size, {}", size), to_value(o.max_tokens));

  if (o.idf_weights.defined()) {
    Tensor weights = cast(o.idf_weights, dtype());
    check_option(*this, weights.shape() == Shape{given}, "idf_weights", "as long as the vocabulary",
                 weights);
    if (!has_special)
      weights = concat(
          {fill({special}, given > 0 ? reduce_mean(weights) : zeros({}, dtype())), weights}, 0);
    weights_ = pad(weights, {0}, {o.pad_to_max_tokens ? *o.max_tokens - size : 0});
  }
  index_ = std::move(index);
}

Tensor VocabularyLayer::get_vocabulary(bool include_special_tokens) const {
  const GraphScope no_graph(nullptr);
  const Tensor known = index_ ? index_->keys() : zeros({0}, token_type_);
  return include_special_tokens ? concat({special_tokens(), known}, 0) : known;
}

int64_t VocabularyLayer::vocabulary_size() const {
  return first_known() + (index_ ? index_->keys().size() : 0);
}

void VocabularyLayer::set_vocabulary(const Tensor& vocabulary, const Tensor& idf_weights) {
  const LookupOptions before = lookup_;
  lookup_.vocabulary = vocabulary;
  lookup_.idf_weights = idf_weights;
  try {
    configure();
  } catch (...) {
    lookup_ = before;
    throw;
  }
}

Tensor VocabularyLayer::indices_of(const Tensor& tokens) const {
  const int64_t spread = lookup_.num_oov_indices;
  const Tensor found = index_->find(tokens);
  Tensor unknown = Tensor::integer(spread > 0 ? first_unknown() : -2, int64);
  if (spread > 1) {
    unknown +=
        token_type_ == int64 ? tokens % spread : strings::to_hash_bucket_fast(tokens, spread);
  }
  Tensor indices = where(found >= 0, found + first_known(), unknown);
  if (!lookup_.mask_token.is_none()) {
    const Tensor masked = equal(tokens, token_tensor(lookup_.mask_token, token_type_));
    indices = where(masked, first_unknown() - 1, indices);
  }
  if (spread > 0) return indices;
  const Tensor missing = equal(indices, -2);
  const Tensor message[] = {
      constant("With num_oov_indices=0, the vocabulary must hold every token. It lacks:"),
      boolean_mask(reshape(tokens, {-1}), reshape(missing, {-1}))};
  assert_that(!reduce_any(missing), message);
  return indices;
}

Tensor VocabularyLayer::tokens_at(const Tensor& indices) const {
  const int64_t size = vocabulary_size();
  const Tensor unknown = fill({1}, token_tensor(lookup_.oov_token, token_type_));
  return gather(concat({get_vocabulary(), unknown}, 0),
                where((indices >= 0) & (indices < size), indices, size));
}

Nest VocabularyLayer::call(const Nest& inputs, const CallOptions& /*options*/) {
  const LookupOptions& o = lookup_;
  const bool has_shape = mode_ == CategoryMode::Index || o.pad_to_max_tokens;
  if (!o.vocabulary.defined() && !(has_shape && ProbeScope::active())) {
    fail(ErrorKind::Value, "The layer has no vocabulary yet: call adapt() or set_vocabulary().");
  }
  const RaggedTensor x = only_input(inputs);
  if (o.invert) return as_nest(x.with_flat_values(tokens_at(cast(x.flat_values(), int64))));
  const Nest encoded =
      encode_categories(x.with_flat_values(indices_of(as_tokens(x.flat_values()))), mode_,
                        o.pad_to_max_tokens ? *o.max_tokens : vocabulary_size(), dtype());
  return o.idf_weights.defined() ? Nest(encoded.tensor() * weights_) : encoded;
}

void VocabularyLayer::reset_state() { tally_ = std::make_unique<Tally>(); }

void VocabularyLayer::update_state(const Nest& batch) {
  if (!tally_) reset_state();
  const RaggedTensor x = only_input(batch);
  const Tensor tokens = as_tokens(x.flat_values()).computed();
  // A document is a row along the last axis.
  std::vector<int64_t> ends{0};
  if (x.ragged_rank() > 0 && tokens.rank() == 1) {
    ends = x.nested_row_splits().back().to_vector<int64_t>();
  } else {
    const int64_t length = tokens.rank() > 0 ? tokens.dim(-1).value() : 1;
    while (ends.back() < tokens.size()) ends.push_back(ends.back() + length);
  }
  const View view = tokens.view();
  std::string key;
  for (size_t row = 1; row < ends.size(); ++row, ++tally_->documents) {
    for (int64_t i = ends[row - 1]; i < ends[row]; ++i) {
      key = token_type_ == int64 ? std::string_view(view.as<char>() + 8 * i, 8)
                                 : view.as<std::string_view>()[i];
      Tally::Entry& entry = tally_->entries[key];
      if (token_type_ == int64) entry.integer = view.as<int64_t>()[i];
      ++entry.count;
      if (std::exchange(entry.last_document, tally_->documents) != tally_->documents)
        ++entry.documents;
    }
  }
}

void VocabularyLayer::finalize_state() {
  if (!tally_) return;
  const bool integers = token_type_ == int64;
  using Item = std::pair<const std::string, Tally::Entry>;
  std::vector<const Item*> items;
  for (const Item& item : tally_->entries) {
    const auto is = [&](const Value& token) {
      return !token.is_none() &&
             (integers ? token.as_integer() == item.second.integer : token.as_text() == item.first);
    };
    if (!is(lookup_.mask_token) && !is(lookup_.oov_token)) items.push_back(&item);
  }
  // Among equally frequent tokens, Keras puts the greatest first.
  std::sort(items.begin(), items.end(), [&](const Item* a, const Item* b) {
    if (a->second.count != b->second.count) return a->second.count > b->second.count;
    return integers ? a->second.integer > b->second.integer : a->first > b->first;
  });
  if (lookup_.max_tokens)
    items.resize(std::min(std::ssize(items), *lookup_.max_tokens - first_known()));

  std::vector<std::string> texts;
  std::vector<int64_t> numbers;
  std::vector<double> weights;
  for (const Item* item : items) {
    texts.push_back(item->first);
    numbers.push_back(item->second.integer);
    weights.push_back(std::log1p(static_cast<double>(tally_->documents) /
                                 static_cast<double>(1 + item->second.documents)));
  }
  tally_.reset();
  set_vocabulary(integers ? constant(numbers) : constant(texts),
                 mode_ == CategoryMode::TfIdf ? cast(constant(weights), dtype()) : Tensor());
}

void register_vocabulary_layers() {
  register_class<StringLookup>("StringLookup");
  register_class<IntegerLookup>("IntegerLookup");
  register_class<TextVectorization>("TextVectorization");
}

}  // namespace ef
