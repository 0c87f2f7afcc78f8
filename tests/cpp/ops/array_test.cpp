// The C++ spellings of the creation, shape and indexing ops. The op table checks their values.
#include <gtest/gtest.h>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/shape.h"

namespace ef {
namespace {

TEST(Indexing, ReadsLikeNumPy) {
  const Tensor x = reshape(range(12), {2, -1, 3});
  const Tensor picked = strided_slice(x, {1, ellipsis, Slice{none, none, -2}, newaxis});
  EXPECT_EQ(picked.shape(), (Shape{2, 2, 1}));
  EXPECT_EQ(picked.to_vector<int>(), (std::vector{8, 6, 11, 9}));
  EXPECT_EQ(slice_axis(x, -1, 1, 1).to_vector<int>(), (std::vector{1, 4, 7, 10}));
  EXPECT_EQ(strided_slice_update(range(3), {Slice{1}}, constant(9)).to_vector<int>(),
            (std::vector{0, 9, 9}));
}

TEST(Shapes, TakeBracedLists) {
  const Tensor x = concat({zeros({2, 1}), ones({2, 2}), fill({2, 1}, 2.5)}, 1);
  EXPECT_EQ(unstack(x)[1].to_vector(), (std::vector{0.F, 1.F, 1.F, 2.5F}));
  EXPECT_EQ(split_sizes(x, {1, -1}, 1)[1].shape(), (Shape{2, 3}));
  EXPECT_EQ(move_axis(zeros({2, 3, 4}), 0, -1).shape(), (Shape{3, 4, 2}));
  EXPECT_EQ(shape_of(x).as_shape(), x.shape());
  EXPECT_EQ(linspace(0, 1, 3).to_vector(), (std::vector{0.F, 0.5F, 1.F}));
}

}  // namespace
}  // namespace ef
