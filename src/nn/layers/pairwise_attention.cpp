#include "eagerflow/nn/layers/pairwise_attention.h"

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/softmax.h"
#include "nn/layers/support.h"

namespace ef {
namespace {

void check_attention_inputs(bool is_sequence, size_t count, const std::string& actual) {
  if (is_sequence && (count == 2 || count == 3)) return;
  fail(ErrorKind::Value, "The inputs must be [query, value] or [query, value, key], not {}.",
       actual);
}

/// The mask of one of the inputs, or an undefined tensor.
Tensor attention_input_mask(const Nest& masks, size_t index) {
  if (!masks.is_none() && !masks.is_sequence()) {
    fail(ErrorKind::Value, "`mask` must be [query_mask, value_mask], not {}.", to_string(masks));
  }
  return index < masks.size() && masks[index].is_tensor() ? cast(masks[index], bool_) : Tensor();
}

/// (batch, ..., queries, keys, features).
Tensor pairwise_sums(const Tensor& query, const Tensor& key) {
  return expand_dims(query, -2) + expand_dims(key, -3);
}

}  // namespace

void PairwiseAttention::configure_dropout(double rate, std::optional<int64_t> seed) {
  Layer::configure();
  check_option(*this, rate >= 0 && rate < 1, "dropout", "in [0, 1)", rate);
  dropout_ = rate;
  stream_.seed(seed);
}

Nest PairwiseAttention::call(const Nest& inputs, const CallOptions& options) {
  if (!inputs.is_sequence() || inputs.size() < 2 || inputs.size() > 3) {
    check_attention_inputs(false, 0, to_string(inputs));
  }
  Tensor logits = scores(inputs[0], inputs[inputs.size() - 1]);
  Tensor visible = attention_input_mask(options.mask, 1);
  if (visible.defined()) visible = expand_dims(visible, -2);
  if (options.flag("use_causal_mask")) {
    const Tensor causal = expand_dims(range(logits.dim(-2)), 1) >= range(logits.dim(-1));
    visible = visible.defined() ? visible & causal : causal;
  }
  if (visible.defined()) {
    logits -= cast(!visible, logits.dtype()) * (logits.dtype() == float16 ? 65504.0 : 1e9);
  }
  Tensor weights = softmax(logits);
  // A query that sees no key gives zeros.
  if (visible.defined()) weights *= cast(visible, weights.dtype());
  if (training() && dropout_ > 0) weights = dropout(weights, dropout_, stream_.next_key());
  Tensor output = matmul(weights, inputs[1]);
  const Tensor queries = attention_input_mask(options.mask, 0);
  if (queries.defined()) output *= expand_mask(queries, output.rank(), output.dtype());
  return options.flag("return_attention_scores") ? Nest::tuple({output, weights}) : Nest(output);
}

Nest PairwiseAttention::compute_mask(const Nest& /*inputs*/, const CallOptions& options) {
  return attention_input_mask(options.mask, 0);
}

void Attention::configure() {
  configure_dropout(options_.dropout, options_.seed);
  check_choice(*this, "score_mode", options_.score_mode, {"dot", "concat"});
}

void Attention::build_for(const Value& /*shapes*/, const CallOptions& /*options*/) {
  if (options_.use_scale) scale = add_weight({"scale", {}, "ones"});
  if (options_.score_mode == "concat") {
    concat_score_weight = add_weight({"concat_score_weight", {}, "ones"});
  }
}

Tensor Attention::scores(const Tensor& query, const Tensor& key) const {
  const auto scaled = [&](const Tensor& x) { return options_.use_scale ? x * read(scale) : x; };
  if (!concat_score_weight.defined()) return scaled(matmul(query, key, false, true));
  return reduce_sum(tanh(scaled(pairwise_sums(query, key))), -1) * concat_score_weight;
}

void AdditiveAttention::configure() { configure_dropout(options_.dropout, options_.seed); }

void AdditiveAttention::build_for(const Value& shapes, const CallOptions& /*options*/) {
  check_attention_inputs(shapes.kind() != Value::Kind::Shape, shapes.items().size(),
                         to_string(shapes));
  if (options_.use_scale)
    scale = add_weight({"scale", {known_size(shapes.items()[0].as_shape(), -1)}});
}

Tensor AdditiveAttention::scores(const Tensor& query, const Tensor& key) const {
  const Tensor terms = tanh(pairwise_sums(query, key));
  return reduce_sum(options_.use_scale ? terms * read(scale) : terms, -1);
}

void register_pairwise_attention_layers() {
  register_class<Attention>("Attention");
  register_class<AdditiveAttention>("AdditiveAttention");
}

}  // namespace ef
