#include "eagerflow/ops/sparse.h"

#include "cpu/row_loops.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "ops/array_support.h"

namespace ef {
namespace {

const Ref<HostValue>& sparse_mark() {
  static const auto* const mark = new Ref<HostValue>(make_ref<HostValue>());
  return *mark;
}

Tensor row_major_strides(const Tensor& sizes) { return cumprod(sizes, 0, true, true); }

Tensor flat_positions(const SparseTensor& x) {
  const Tensor strides = row_major_strides(x.dense_shape);
  return reduce_sum(transpose(x.indices) * expand_dims(strides, 1), 0);
}

Tensor coordinate_of(const SparseTensor& x, int axis) {
  return strided_slice(x.indices, {Slice{}, axis});
}

/// Each thread owns some rows of the product, so sums have one order whatever the thread count.
template <class T>
void multiply_sparse(const KernelCall& call) {
  const View &indices = call.inputs[0], &dense = call.inputs[2], &out = call.outputs[0];
  const int64_t count = indices.dim(0), width = out.dim(1);
  const auto add_picked = cpu::row_loops<T>().add_picked;
  const double cost = (1.0 + 1.0 * count / out.dim(0)) * (3 + 0.05 * width);
  parallel_for(out.dim(0), cost, [&](int64_t begin, int64_t end) {
    std::memset(out.as<T>() + begin * width, 0, (end - begin) * width * sizeof(T));
    const int64_t* points = indices.as<const int64_t>();
    for (int64_t first = 0, next = 0; first < count; first = next) {
      const int64_t row = points[2 * first];
      while (next < count && points[2 * next] == row) ++next;
      if (row < begin || row >= end) continue;
      add_picked(out.as<T>() + row * width, call.inputs[1].as<const T>() + first,
                 points + 2 * first + 1, 2, {dense.as<const T>(), width}, next - first, width);
    }
  });
}

/// Inputs: the sparse matrix's indices and values, and the dense one. Attrs: the number of rows.
constexpr Primitive kSparseProduct{
    .name = "sparse_product",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          constexpr std::string_view kOp = "sparse_dense_matmul";
          check_same_dtype(kOp, inputs[1], inputs[2]);
          check_rank(kOp, "the values", inputs[1], 1);
          check_rank(kOp, "the dense matrix", inputs[2], 2);
          check_sizes(kOp, "the number of rows", {attrs.at(0)});
          merge_shapes(kOp, "the indices' shape and that for the values", inputs[0].shape(),
                       {inputs[1].dim(0), 2});
          outputs.emplace_back(inputs[2].dtype(), Shape{attrs.at(0), inputs[2].dim(1)});
        },
    .kernel =
        [](const KernelCall& call) {
          visit_float(call.outputs[0].dtype, [&]<class T>(T) { multiply_sparse<T>(call); });
        },
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          const auto points = inputs[0].values<int64_t>();
          const uint64_t rows = attrs[0], columns = inputs[2].dim(0).value();
          for (size_t i = 0; i < points.size(); i += 2) {
            if (uint64_t(points[i]) < rows && uint64_t(points[i + 1]) < columns) continue;
            fail("sparse_dense_matmul: the index ({}, {}) is outside the shape ({}, {}).",
                 points[i], points[i + 1], rows, columns);
          }
        },
    .gradient =
        [](Backward& b) {
          const SparseTensor a{b.input(0), b.input(1)};
          if (b.needs(1)) {
            const Tensor of_rows = gather(b.grad(), coordinate_of(a, 0));
            b.set(1, reduce_sum(of_rows * gather(b.input(2), coordinate_of(a, 1)), 1));
          }
          if (b.needs(2)) {
            const Tensor sizes = shape_tensor({b.input(2).dim(0), b.grad().dim(0)}, int64);
            b.set(2, sparse_dense_matmul({reverse(a.indices, {1}), a.values, sizes}, b.grad()));
          }
        },
    .saved_inputs = 0b111,
};

}  // namespace

SparseTensor SparseTensor::from_dense(const Tensor& dense) {
  const Tensor indices = where(not_equal(dense, zero_scalar(dense.dtype())));
  return {indices, gather_nd(dense, indices), shape_of(dense, int64)};
}

SparseTensor SparseTensor::from_ragged(const RaggedTensor& ragged) {
  const Tensor present =
      ragged.with_flat_values(ones_like(ragged.flat_values(), bool_)).to_tensor();
  return {where(present), reshape(ragged.flat_values(), {-1}), shape_of(present, int64)};
}

Tensor SparseTensor::to_dense(const Tensor& default_value) const {
  const Tensor filler = default_value.defined() ? default_value : zero_scalar(values.dtype());
  return tensor_scatter_nd_update(fill(shape(), filler), indices, values);
}

SparseTensor SparseTensor::reordered() const {
  const Tensor order = argsort(flat_positions(*this));
  return {gather(indices, order), gather(values, order), dense_shape};
}

SparseTensor SparseTensor::reshaped(const Shape& shape) const {
  const Tensor given = shape_tensor(shape, int64);
  const Tensor count = reduce_prod(dense_shape);
  const Tensor sizes =
      where(given < 0, floor_divide(count, maximum(-reduce_prod(given), 1)), given);
  if (differ(sizes.as_shape().size(), this->shape().size())) {
    fail("sparse.reshape: the shape {} cannot become {}.", this->shape(), shape);
  }
  const Tensor steps = maximum(row_major_strides(sizes), 1);
  const Tensor places = floor_divide(expand_dims(flat_positions(*this), 1), steps);
  return {places % maximum(sizes, 1), values, sizes};
}

SparseTensor SparseTensor::transposed(const Shape& perm) const {
  const int rank = shape().rank();
  if (perm.rank() != rank || Axes(perm.values()).mask("sparse.transpose", rank) + 1 != 1U << rank) {
    fail("sparse.transpose: {} is not a permutation of the axes of {}.", perm, shape());
  }
  const Tensor order = shape_tensor(perm) % rank;
  return SparseTensor{gather(indices, order, 1), values, gather(dense_shape, order)}.reordered();
}

SparseTensor SparseTensor::retained(const Tensor& keep) const {
  return {boolean_mask(indices, keep), boolean_mask(values, keep), dense_shape};
}

SparseTensor SparseTensor::sliced(const Tensor& start, const Tensor& size) const {
  const SparseTensor moved{indices - start, values, maximum(minimum(size, dense_shape - start), 0)};
  return moved.retained(reduce_all((moved.indices >= 0) & (moved.indices < size), 1));
}

SparseTensor SparseTensor::row(const Dim& index) const {
  const Dim rows = dense_shape.element_as_dim();
  const Dim position = index.value_or(0) < 0 ? index + rows : index;
  if (position.known() && rows.known() &&
      (position.value() < 0 || position.value() >= rows.value())) {
    fail(ErrorKind::Index, "SparseTensor: there is no row {} among {}.", index, rows);
  }
  const SparseTensor kept = retained(equal(coordinate_of(*this, 0), dim_tensor(position, int64)));
  return {strided_slice(kept.indices, {Slice{}, Slice{1}}), kept.values,
          strided_slice(dense_shape, {Slice{1}})};
}

SparseTensor sparse_concat(std::span<const SparseTensor> parts, int axis) {
  if (parts.empty()) fail(ErrorKind::Value, "sparse.concat: there is nothing to join.");
  const int64_t rank = parts[0].dense_shape.dim(0).value();
  axis = normalize_axis("sparse.concat", axis, static_cast<int>(rank));
  const Tensor along = one_hot(Tensor::integer(axis), rank, int64);
  Tensor offset = zeros({rank}, int64);
  Tensor greatest = offset;
  std::vector<Tensor> indices, values;
  for (const SparseTensor& part : parts) {
    indices.push_back(part.indices + offset);
    values.push_back(part.values);
    offset += part.dense_shape * along;
    greatest = maximum(greatest, part.dense_shape);
  }
  const SparseTensor joined{concat(indices, 0), concat(values, 0), maximum(offset, greatest)};
  return axis == 0 ? joined : joined.reordered();
}

SparseTensor sparse_stack(std::span<const SparseTensor> parts) {
  std::vector<SparseTensor> slices;
  for (const SparseTensor& part : parts) {
    slices.push_back({pad(part.indices, {0, 1}, {0, 0}), part.values,
                      concat({ones({1}, int64), part.dense_shape}, 0)});
  }
  return sparse_concat(slices, 0);
}

SparseTensor sparse_add(const SparseTensor& a, const SparseTensor& b) {
  if (!compatible(a.shape(), b.shape())) {
    fail(ErrorKind::Value, "sparse.add: the shapes {} and {} differ.", a.shape(), b.shape());
  }
  const SparseTensor both{concat({a.indices, b.indices}, 0), concat({a.values, b.values}, 0),
                          a.dense_shape};
  const Tensor positions = flat_positions(both), order = argsort(positions);
  const Tensor ordered = gather(positions, order);
  const Tensor next = strided_slice(concat({ordered, fill({1}, -1, int64)}, 0), {Slice{1}});
  const Tensor ends_run = not_equal(ordered, next);
  const Tensor kept = boolean_mask(order, ends_run);
  const Tensor runs = cumsum(cast(ends_run, int32), 0, true);
  return {gather(both.indices, kept),
          unsorted_segment_sum(gather(both.values, order), runs, kept.dim(0)), a.dense_shape};
}

Tensor sparse_reduce_sum(const SparseTensor& x, const Axes& axes, bool keepdims) {
  Shape shape = x.shape(), kept;
  const uint32_t reduced = axes.mask("sparse.reduce_sum", shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    kept.push_back((reduced >> axis & 1) == 0 ? 1 : 0);
    if (kept[axis] == 0) shape.set(axis, 1);
  }
  const Tensor sums = scatter_nd(x.indices * shape_tensor(kept, int64), x.values, shape);
  return keepdims ? sums : reduce_sum(sums, axes);
}

Tensor sparse_dense_matmul(const SparseTensor& a, const Tensor& b) {
  const Shape shape = a.shape();
  if (shape.rank() != 2 || b.rank() != 2 || differ(shape[1], b.dim(0))) {
    fail("sparse_dense_matmul: {} and {} are not matrices whose inner sizes agree.", shape,
         b.shape());
  }
  // A graph gets ops that can be saved and exported.
  const Tensor operands[] = {a.indices, a.values, b, a.dense_shape};
  if ((b.dtype() == float32 || b.dtype() == float64) && !builder_for(operands)) {
    return dispatch(kSparseProduct, {cast(a.indices, int64), a.values, b}, {shape[0]});
  }
  const Tensor rows = gather_with_dense_gradient(b, coordinate_of(a, 1));
  return unsorted_segment_sum(expand_dims(a.values, 1) * rows, coordinate_of(a, 0), shape[0]);
}

Nest as_nest(const SparseTensor& x) {
  return Nest::tuple({Nest(x.indices), Nest(x.values), Nest(x.dense_shape)}, sparse_mark());
}

bool is_sparse(const Nest& nest) { return nest.host_value() == sparse_mark(); }

SparseTensor sparse_in(const Nest& nest) {
  if (!is_sparse(nest))
    fail(ErrorKind::Value, "expected a SparseTensor, but got {}.", to_string(nest));
  const auto parts = nest.items();
  return {parts[0].tensor(), parts[1].tensor(), parts[2].tensor()};
}

Tensor densified(const Nest& nest) {
  if (is_sparse(nest)) return sparse_in(nest).to_dense();
  return is_ragged(nest) ? ragged_in(nest).to_tensor() : nest.tensor();
}

}  // namespace ef
