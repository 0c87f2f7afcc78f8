#include "eagerflow/ops/segments.h"

#include "bindings.h"
#include "core/fail.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/sampled_losses.h"

namespace ef::python {
namespace {

template <SegmentOp Op>
Tensor unsorted_segments(const Tensor& data, const Tensor& ids, const Dim& count) {
  return unsorted_segment_reduce(Op, data, ids, count);
}

template <SegmentOp Op>
Tensor sorted_segments(const Tensor& data, const Tensor& ids) {
  return segment_reduce(Op, data, ids);
}

Tensor count_bins(const Tensor& values, const Tensor& weights, std::optional<Dim> min_length,
                  const Dim& max_length, DType dtype, std::optional<int> axis, bool binary) {
  if (binary && weights.defined())
    fail(ErrorKind::Value, "bincount: binary output takes no weights.");
  if (axis.value_or(0) != 0 && axis != -1)
    fail(ErrorKind::Value, "bincount: the axis must be 0 or -1.");
  const Tensor counts =
      bincount(values, weights, min_length.value_or(0), max_length, axis == -1, dtype);
  return binary ? minimum(counts, 1) : counts;
}

Candidates candidates_for(const Tensor& labels, int64_t per_example, int64_t count, bool unique,
                          int64_t classes, std::optional<int64_t> seed, ClassPrior prior) {
  if (!compatible(labels.shape(), {none, per_example})) {
    fail("the true classes must have the shape (batch, {}), but have {}.", per_example,
         labels.shape());
  }
  return sample_candidates(labels, count, classes, unique, prior, next_random_key(seed, {labels}));
}

template <ClassPrior Prior>
std::tuple<Tensor, Tensor, Tensor> candidate_sampler(const Tensor& labels, int64_t per_example,
                                                     int64_t count, bool unique, int64_t classes,
                                                     std::optional<int64_t> seed) {
  const auto [drawn, of_labels, of_drawn] =
      candidates_for(labels, per_example, count, unique, classes, seed, Prior);
  return {drawn, of_labels, of_drawn};
}

template <decltype(nce_loss) Loss>
Tensor sampled_loss(const Tensor& weights, const Tensor& biases, const Tensor& labels,
                    const Tensor& inputs, int64_t count, int64_t classes, int64_t per_example,
                    nb::handle given, bool remove_hits, std::optional<int64_t> seed) {
  const Candidates candidates =
      given.is_none()
          ? candidates_for(labels, per_example, count, true, classes, seed, ClassPrior::LogUniform)
          : Candidates{to_tensor(given[0]), to_tensor(given[1]), to_tensor(given[2])};
  return Loss(weights, biases, labels, inputs, candidates, remove_hits);
}

}  // namespace

EF_BINDINGS(segments) {
  using enum SegmentOp;
  def(m, "unsorted_segment_max(data, segment_ids, num_segments, name=None)",
      "Row i is the maximum of the slices whose id is i, or the lowest value if there are none.",
      &unsorted_segments<Max>);
  def(m, "unsorted_segment_min(data, segment_ids, num_segments, name=None)",
      "Row i is the minimum of the slices whose id is i, or the highest value if there are none.",
      &unsorted_segments<Min>);
  def(m, "unsorted_segment_prod(data, segment_ids, num_segments, name=None)",
      "Row i is the product of the slices whose id is i.", &unsorted_segments<Prod>);
  def(m, "unsorted_segment_sqrt_n(data, segment_ids, num_segments, name=None)",
      "Row i is the sum of the slices whose id is i, over the square root of their number.",
      &unsorted_segments<SqrtN>);
  def(m, "segment_sum(data, segment_ids, name=None)", "Row i is the sum of the rows whose id is i.",
      &sorted_segments<Sum>);
  def(m, "segment_mean(data, segment_ids, name=None)",
      "Row i is the mean of the rows whose id is i, or zero.", &sorted_segments<Mean>);
  def(m, "segment_prod(data, segment_ids, name=None)",
      "Row i is the product of the rows whose id is i.", &sorted_segments<Prod>);
  def(m, "segment_max(data, segment_ids, name=None)",
      "Row i is the maximum of the rows whose id is i, or zero.", &sorted_segments<Max>);
  def(m, "segment_min(data, segment_ids, name=None)",
      "Row i is the minimum of the rows whose id is i, or zero.", &sorted_segments<Min>);
  def(m,
      "bincount(arr, weights=None, minlength=None, maxlength=None, dtype=int32, ?name=None, "
      "axis=None, binary_output=False)",
      "Element i counts, or sums the weights of, the values that are i; with `axis=-1`, by row.",
      &count_bins);
  def(m, "histogram_fixed_width_bins(~values, ~value_range, nbins=100, dtype=int32, name=None)",
      "Which of `nbins` equal parts of the range each value is in. The outer two are open.",
      [](const Tensor& values, const Tensor& range, const Dim& bins, DType dtype) {
        return cast(histogram_bins(values, range, bins), dtype);
      });
  def(m, "histogram_fixed_width(~values, ~value_range, nbins=100, dtype=int32, name=None)",
      "How many values are in each of `nbins` equal parts of the range. The outer two are open.",
      [](const Tensor& values, const Tensor& range, const Dim& bins, DType dtype) {
        return bincount(histogram_bins(values, range, bins), {}, bins, bins, false, dtype);
      });
  def(m, "dynamic_partition(data, partitions, num_partitions, name=None)",
      "Result i has the slices of `data` whose entry in `partitions` is i.", &dynamic_partition);
  def(m, "dynamic_stitch(indices, data, name=None)",
      "A tensor whose row `indices[m][i]` is `data[m][i]`.", &dynamic_stitch);
  def(m, "reverse_sequence(input, seq_lengths, seq_axis=None, batch_axis=None, name=None)",
      "Reverses the first `seq_lengths[i]` positions of each sequence i.",
      [](const Tensor& x, const Tensor& lengths, int axis, std::optional<int> batch_axis) {
        return reverse_sequence(x, lengths, axis, batch_axis.value_or(0));
      });
}

EF_BINDINGS(sampled_losses) {
  def(m,
      "log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, "
      "seed=None, name=None)",
      "Classes drawn by Zipf's law, and how often the true ones and they are expected.",
      &candidate_sampler<ClassPrior::LogUniform>);
  def(m,
      "uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, "
      "seed=None, name=None)",
      "Classes drawn uniformly, and how often the true ones and they are expected.",
      &candidate_sampler<ClassPrior::Uniform>);
  def(m,
      "nce_loss(~weights, ~biases, labels, ~inputs, num_sampled, num_classes, num_true=1, "
      "sampled_values=None, remove_accidental_hits=False, name='nce_loss')",
      "Each example's noise-contrastive loss, against classes that are drawn by Zipf's law.",
      [](const Tensor& weights, const Tensor& biases, const Tensor& labels, const Tensor& inputs,
         int64_t count, int64_t classes, int64_t per_example, nb::handle given, bool remove_hits) {
        return sampled_loss<nce_loss>(weights, biases, labels, inputs, count, classes, per_example,
                                      given, remove_hits, std::nullopt);
      });
  def(m,
      "sampled_softmax_loss(~weights, ~biases, labels, ~inputs, num_sampled, num_classes, "
      "num_true=1, "
      "sampled_values=None, remove_accidental_hits=True, seed=None, name='sampled_softmax_loss')",
      "Each example's cross-entropy over its labels and classes that are drawn by Zipf's law.",
      &sampled_loss<sampled_softmax_loss>);
  def(m, "sigmoid_logits(x)", "The tensor that `x` is the sigmoid of, or None.",
      [](const Tensor& x) { return Nest(x.annotation(Annotation::SigmoidLogits)); });
  def(m,
      "local_response_normalization(input, depth_radius=5, bias=1, alpha=1, beta=0.5, name=None)",
      "Divides by `(bias + alpha * s) ** beta`, where s sums the squares of nearby channels.",
      &local_response_normalization);
}

}  // namespace ef::python
