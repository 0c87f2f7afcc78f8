#include "eagerflow/ops/sampled_losses.h"

#include <cmath>

#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/softmax.h"
#include "ops/support.h"

namespace ef {
namespace {

/// Input: a key. Attrs: the count, range_max, unique and the prior. Outputs: the classes, and how
/// many draws they took.
Outputs draw_candidates(Inputs inputs, const Attrs& attrs) {
  const int64_t count = attrs[0], limit = attrs[1];
  const double log_range = std::log1p(static_cast<double>(limit));
  Tensor classes = Tensor::empty(int64, {count});
  int64_t found = 0;
  std::vector<bool> taken(attrs[2] != 0 ? limit : 0);
  double draws = 0;
  for (int64_t round = 0; found < count; ++round) {
    const Tensor shares =
        random_uniform({2 * count}, 0, 1, float64, fold_in(inputs[0], round)).computed();
    for (double share : shares.values<double>()) {
      const double place = attrs.as<ClassPrior>(3) == ClassPrior::Uniform
                               ? share * static_cast<double>(limit)
                               : std::expm1(share * log_range);
      const int64_t drawn = static_cast<int64_t>(static_cast<uint64_t>(place) % limit);
      ++draws;
      if (taken.empty() || !taken[drawn]) classes.mutable_data<int64_t>()[found++] = drawn;
      if (!taken.empty()) taken[drawn] = true;
      if (found == count) break;
    }
  }
  return {classes, constant(draws)};
}

constexpr Primitive kDrawCandidates{
    .name = "draw_candidates",
    .infer =
        [](Inputs, const Attrs& attrs, OutputTypes& outputs) {
          outputs.emplace_back(int64, attrs.shape(0, 1));
          outputs.emplace_back(float64, Shape());
        },
    .evaluate = draw_candidates,
};

struct SampledLogits {
  Tensor of_labels, of_candidates;
  /// What each label counts for.
  Tensor share;
};

SampledLogits sampled_logits(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                             const Tensor& inputs, const Candidates& candidates, bool remove_hits) {
  check_rank("sampled loss", "labels", labels, 2);
  check_rank("sampled loss", "inputs", inputs, 2);
  const Tensor truth = cast(labels, int64), sampled = cast(candidates.classes, int64);
  const auto offsets = [&](const Tensor& classes, const Tensor& expected) {
    return gather(biases, classes) - log(cast(stop_gradient(expected), inputs.dtype()));
  };
  const Tensor of_labels = reduce_sum(gather(weights, truth) * expand_dims(inputs, 1), 2) +
                           offsets(truth, candidates.true_expected_count);
  Tensor of_candidates = matmul(inputs, gather(weights, sampled), false, true) +
                         offsets(sampled, candidates.sampled_expected_count);
  if (remove_hits) {
    const Tensor hits = reduce_any(equal(expand_dims(truth, 2), sampled), 1);
    of_candidates = where(hits, inputs.dtype() == float16 ? -6e4 : -1e30, of_candidates);
  }
  return {of_labels, of_candidates, reciprocal(cast(dim_tensor(labels.dim(1)), inputs.dtype()))};
}

}  // namespace

Candidates sample_candidates(const Tensor& true_classes, int64_t count, int64_t range_max,
                             bool unique, ClassPrior prior, const Tensor& key) {
  if (count < 1 || range_max < 1 || (unique && count > range_max)) {
    fail("candidate sampler: {} classes cannot be drawn from {}.", count, range_max);
  }
  const Outputs drawn = dispatch_all(
      kDrawCandidates, {key.defined() ? key : next_random_key(std::nullopt, {true_classes})},
      {count, range_max, unique, enum_attr(prior)});
  const auto expected = [&](const Tensor& classes) {
    const auto limit = static_cast<double>(range_max);
    const Tensor chance = prior == ClassPrior::Uniform
                              ? ones_like(classes, float64) / limit
                              : log1p(1 / (cast(classes, float64) + 1)) / std::log1p(limit);
    return cast(where(equal(drawn[1], count), chance * count, -expm1(drawn[1] * log1p(-chance))),
                float32);
  };
  return {drawn[0], expected(true_classes), expected(drawn[0])};
}

Tensor nce_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                const Tensor& inputs, const Candidates& candidates, bool remove_accidental_hits) {
  const auto [positive, negative, share] =
      sampled_logits(weights, biases, labels, inputs, candidates, remove_accidental_hits);
  return reduce_sum(sigmoid_cross_entropy_with_logits(fill(positive.shape(), share), positive), 1) +
         reduce_sum(softplus(negative), 1);
}

Tensor sampled_softmax_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                            const Tensor& inputs, const Candidates& candidates,
                            bool remove_accidental_hits) {
  const auto [positive, negative, share] =
      sampled_logits(weights, biases, labels, inputs, candidates, remove_accidental_hits);
  return softmax_cross_entropy_with_logits(
      concat({fill(positive.shape(), share), zeros_like(negative)}, 1),
      concat({positive, negative}, 1));
}

}  // namespace ef
