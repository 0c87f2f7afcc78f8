// Losses that compare each true class with a sample of the others, for when there are very many.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

enum class ClassPrior : uint8_t {
  Uniform,
  LogUniform,  // Zipf's law, for classes in the order of falling frequency
};

struct Candidates {
  /// int64 (count,)
  Tensor classes;
  /// How often each true class, and each of `classes`, is expected in such a sample.
  Tensor true_expected_count;
  Tensor sampled_expected_count;
};

/// `count` of the classes in [0, range_max). An undefined `key` stands for next_random_key().
Candidates sample_candidates(const Tensor& true_classes, int64_t count, int64_t range_max,
                             bool unique = true, ClassPrior prior = ClassPrior::LogUniform,
                             const Tensor& key = {});

/// Noise-contrastive estimation, for each example. `weights` is (classes, features), `biases` is
/// (classes,), `labels` is (batch, true classes) and `inputs` is (batch, features). An accidental
/// hit is a candidate that is one of an example's labels.
Tensor nce_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                const Tensor& inputs, const Candidates& candidates,
                bool remove_accidental_hits = false);
/// Likewise, the cross-entropy of a softmax over the labels and the candidates.
Tensor sampled_softmax_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                            const Tensor& inputs, const Candidates& candidates,
                            bool remove_accidental_hits = true);

}  // namespace ef
