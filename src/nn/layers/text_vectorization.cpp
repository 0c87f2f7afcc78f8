#include "eagerflow/graph/host_call.h"
#include "eagerflow/nn/layers/vocabulary.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/strings.h"
#include "nn/layers/categories.h"
#include "nn/layers/support.h"

namespace ef {

TextVectorization::TextVectorization(TextOptions options, LookupOptions lookup, LayerOptions common)
    : VocabularyLayer(DType::String, std::move(lookup), std::move(common)),
      text_(std::move(options)) {
  lookup_.mask_token = "";
}

void TextVectorization::list_options(FieldList& fields) {
  fields.add(
      "max_tokens, standardize, split, ngrams, output_mode, output_sequence_length, "
      "pad_to_max_tokens, vocabulary, idf_weights, ragged",
      lookup_.max_tokens, text_.standardize, text_.split, text_.ngrams, lookup_.output_mode,
      text_.output_sequence_length, lookup_.pad_to_max_tokens, lookup_.vocabulary,
      lookup_.idf_weights, text_.ragged);
  Layer::list_options(
      fields);  // NOLINT(bugprone-parent-virtual-call): its special tokens are fixed
}

void TextVectorization::configure() {
  VocabularyLayer::configure();
  const auto check_step = [&](std::string_view option, const Value& step,
                              std::initializer_list<std::string_view> names) {
    if (step.is_none() || step.object()) return;
    std::string name = step.is_text() ? step.as_text() : to_string(step);
    check_choice(*this, option, name, names);
    check_option(*this, name == step.as_text(), option, "in lower case", step);
  };
  check_step("standardize", text_.standardize,
             {"lower_and_strip_punctuation", "lower", "strip_punctuation"});
  check_step("split", text_.split, {"whitespace", "character"});

  Ints widths;
  from_value(text_.ngrams, widths);
  for (const int64_t width : widths) check_positive_option(*this, "ngrams", width);
  const int64_t count = text_.ngrams.is_number() ? widths[0] : std::ssize(widths);
  check_option(*this, count <= kMaxRank, "ngrams", "at most 10 different lengths", text_.ngrams);
  ngram_widths_ = text_.ngrams.is_number() ? Shape() : Shape(widths);
  for (int64_t width = 1; text_.ngrams.is_number() && width <= widths[0]; ++width)
    ngram_widths_.push_back(width);

  check_positive_option(*this, "output_sequence_length", text_.output_sequence_length.value_or(1));
  check_option(
      *this, mode_ == CategoryMode::Index || !(text_.output_sequence_length || text_.ragged),
      "output_mode", "'int' with `output_sequence_length` or `ragged`", lookup_.output_mode);
  check_option(*this, !text_.ragged || !text_.output_sequence_length, "output_sequence_length",
               "None with `ragged`", to_value(text_.output_sequence_length));
}

RaggedTensor TextVectorization::tokenize(const Nest& inputs) const {
  const auto call_host_step = [](const Value& step, const RaggedTensor& x) {
    return only_input(step.object().object()->call_peer_for_tensors(kCallPeer, {as_nest(x)}));
  };
  RaggedTensor x = only_input(inputs);
  Tensor texts = as_tokens(x.flat_values());
  const std::string_view rules =
      text_.standardize.is_text() ? std::string_view(text_.standardize.as_text()) : "";
  if (rules.starts_with("lower")) texts = strings::lower(texts);
  if (rules.ends_with("punctuation"))
    texts = strings::regex_replace(texts, constant("[[:punct:]]"), constant(""));
  x = x.with_flat_values(texts);
  if (text_.standardize.object()) x = call_host_step(text_.standardize, x);

  if (!text_.split.is_none()) {
    if (x.ragged_rank() == 0 && x.flat_values().rank() > 1) {
      if (differ(x.shape()[-1], 1)) {
        fail(ErrorKind::Value,
             "Texts to split must be a vector or a column, but their shape is {}.", x.shape());
      }
      x = squeeze(x.flat_values(), {-1});
    }
    if (text_.split.object()) {
      x = call_host_step(text_.split, x);
    } else {
      x = text_.split.as_text() == "character" ? strings::split_characters(x, strings::Unit::Utf8)
                                               : strings::split(x);
    }
  }
  return ngram_widths_.rank() > 0 ? strings::ngrams(x, {.widths = ngram_widths_}) : x;
}

Nest TextVectorization::call(const Nest& inputs, const CallOptions& options) {
  Nest encoded = VocabularyLayer::call(as_nest(tokenize(inputs)), options);
  if (mode_ != CategoryMode::Index || text_.ragged) return encoded;
  const RaggedTensor indices = ragged_in(encoded);
  Shape shape = Shape::unknown_rank();
  if (text_.output_sequence_length && indices.shape().rank() > 0) {
    shape = indices.shape();
    shape.set(shape.rank() - 1, *text_.output_sequence_length);
  }
  return indices.to_tensor({}, shape);
}

void TextVectorization::update_state(const Nest& batch) {
  VocabularyLayer::update_state(as_nest(tokenize(batch)));
}

}  // namespace ef
