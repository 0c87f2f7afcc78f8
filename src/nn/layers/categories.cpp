#include "nn/layers/categories.h"

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "nn/layers/support.h"

namespace ef {

CategoryMode check_category_mode(const Object& owner, std::string& name, bool has_weights) {
  if (name == "binary") name = "multi_hot";
  if (name == "tf-idf") name = "tf_idf";
  return static_cast<CategoryMode>(
      has_weights
          ? check_choice(owner, "output_mode", name,
                         {"int", "one_hot", "multi_hot", "count", "tf_idf"})
          : check_choice(owner, "output_mode", name, {"int", "one_hot", "multi_hot", "count"}));
}

Nest encode_categories(const RaggedTensor& indices, CategoryMode mode, int64_t depth, DType dtype,
                       const Tensor& weights) {
  if (mode == CategoryMode::Index) return as_nest(indices);
  Tensor dense = indices.ragged_rank() > 0 ? indices.to_tensor(Tensor::integer(-1, int64))
                                           : indices.flat_values();
  if (mode == CategoryMode::OneHot) {
    if (dense.rank() > 1 && dense.dim(-1) == Dim(1)) dense = squeeze(dense, {-1});
    return one_hot(dense, depth, dtype);
  }
  if (dense.rank() == 0) dense = expand_dims(dense, 0);
  Shape shape = dense.shape().subshape(0, dense.rank() - 1);
  const Dim rows = shape.size();
  const Tensor starts = reshape(range(0, rows, 1, int64) * depth, shape);
  const Tensor places = where((dense >= 0) & (dense < depth), dense + expand_dims(starts, -1), -1);
  const Tensor terms = weights.defined() ? cast(weights, dtype) : ones({}, dtype);
  shape.push_back(depth);
  const Tensor counts = reshape(
      unsorted_segment_sum(broadcast_to(terms, dense.shape()), places, rows * depth), shape);
  return mode == CategoryMode::MultiHot ? minimum(counts, 1) : counts;
}

Tensor token_tensor(const Value& token, DType dtype) {
  return dtype == DType::String ? constant(std::string_view(token.as_text()))
                                : Tensor::integer(token.as_integer(), dtype);
}

}  // namespace ef
