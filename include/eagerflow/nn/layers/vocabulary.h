// Layers that number tokens by a vocabulary, which is given or comes from adapt().
#pragma once

#include "eagerflow/nn/layers/preprocessing.h"
#include "eagerflow/ops/lookup.h"
#include "eagerflow/ops/ragged.h"

namespace ef {

struct LookupOptions {
  /// The greatest size of the vocabulary, the special tokens included.
  std::optional<int64_t> max_tokens;
  /// How many indices the unknown tokens are spread over. With none, such a token is an error.
  int64_t num_oov_indices = 1;
  /// Padding: it has index 0, and counts for nothing in the other output modes.
  Value mask_token;
  /// What stands for the unknown tokens. The default is "[UNK]", or -1 for integers.
  Value oov_token;
  /// A vector of tokens, which may start with the special ones.
  Tensor vocabulary;
  /// For "tf_idf": a weight for each item of `vocabulary`.
  Tensor idf_weights;
  /// Maps indices to tokens.
  bool invert = false;
  /// See CategoryMode.
  std::string output_mode = "int";
  /// Makes the last axis of an encoding `max_tokens` long.
  bool pad_to_max_tokens = false;
  EF_OPTIONS(max_tokens, num_oov_indices, mask_token, oov_token, vocabulary, idf_weights, invert,
             output_mode, pad_to_max_tokens)
};

/// The indices are the mask's, then those of unknown tokens, then the vocabulary's. adapt() puts
/// the most frequent tokens first. The options always hold the whole state, so a config saves it.
class VocabularyLayer : public AdaptableLayer {
 public:
  using Options = LookupOptions;

  VocabularyLayer(DType token_type, LookupOptions options, LayerOptions common);
  ~VocabularyLayer() override;

  Tensor get_vocabulary(bool include_special_tokens = true) const;
  void set_vocabulary(const Tensor& vocabulary, const Tensor& idf_weights = {});
  int64_t vocabulary_size() const;

  void list_options(FieldList& fields) override;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  void reset_state() override;
  void update_state(const Nest& batch) override;
  void finalize_state() override;

 protected:
  /// `x` as tokens. Throws if it has another kind of dtype.
  Tensor as_tokens(const Tensor& x) const;

  LookupOptions lookup_;
  CategoryMode mode_ = CategoryMode::Index;

 private:
  struct Tally;

  int64_t first_unknown() const;
  int64_t first_known() const { return first_unknown() + lookup_.num_oov_indices; }
  Tensor special_tokens() const;
  void index_vocabulary();
  Tensor indices_of(const Tensor& tokens) const;
  Tensor tokens_at(const Tensor& indices) const;

  DType token_type_;
  /// Of the tokens that are not special.
  std::optional<KeyIndex> index_;
  /// One for each place of an encoding.
  Tensor weights_;
  std::unique_ptr<Tally> tally_;
};

template <DType TokenType>
struct LookupOf : VocabularyLayer {
  explicit LookupOf(LookupOptions options = {}, LayerOptions common = {})
      : VocabularyLayer(TokenType, std::move(options), std::move(common)) {}
};
using StringLookup = LookupOf<DType::String>;
using IntegerLookup = LookupOf<int64>;

struct TextOptions {
  /// "lower", "strip_punctuation", both as below, None, or a callable of the host.
  Value standardize = "lower_and_strip_punctuation";
  /// "whitespace", "character", None, or a callable of the host.
  Value split = "whitespace";
  /// The lengths of the runs of words that count as tokens. One integer n stands for 1 to n.
  Value ngrams;
  /// For "int": pads or cuts each text to this many tokens, and not to the longest one's.
  std::optional<int64_t> output_sequence_length;
  /// For "int": gives a ragged tensor, with no padding.
  bool ragged = false;
};

/// Standardises texts, splits them into tokens and looks those up:
/// `make<TextVectorization>({.output_sequence_length = 100}, {.max_tokens = 10000})`.
class TextVectorization : public VocabularyLayer {
 public:
  using Options = TextOptions;
  using CommonOptions = LookupOptions;

  explicit TextVectorization(TextOptions options = {}, LookupOptions lookup = {},
                             LayerOptions common = {});

  void list_options(FieldList& fields) override;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  void update_state(const Nest& batch) override;

 private:
  RaggedTensor tokenize(const Nest& inputs) const;

  TextOptions text_;
  Shape ngram_widths_;
};

}  // namespace ef
