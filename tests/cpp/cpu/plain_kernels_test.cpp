// The kernels without vector code. The Python tests check them closely; these few run on Arm too.
#include "agreement.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/image.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/random_counts.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/special.h"
#include "eagerflow/ops/strings.h"
#include "noise.h"

namespace ef {
namespace {

TEST(PlainKernels, TransposeAndGather) {
  for (const DType dtype : {uint8, int16, float32, int64}) {
    const Tensor order = reshape(reshape(range(37), {37, 1}) + range(70) * 37, {-1});
    const Tensor x = cast(range(70 * 37), dtype);
    EXPECT_TRUE(agree(reshape(transpose(reshape(x, {70, 37})), {-1}), gather(x, order), 0));
  }
}

TEST(PlainKernels, Sort) {
  for (const DType dtype : {int16, float32, float64}) {
    const Tensor sorted = cast(range(-500, 500), dtype);
    EXPECT_TRUE(agree(sort(random_shuffle(sorted, key_number(1))), sorted, 0));
  }
}

TEST(PlainKernels, Resize) {
  const Tensor resized = image::resize(constant({0.F, 4.F}, {1, 2, 1}), 1, 4);
  EXPECT_EQ(resized.to_vector(), (std::vector<float>{0, 1, 3, 4}));
}

TEST(PlainKernels, DrawsHaveTheirMeans) {
  const auto many = [](double value) { return fill({4000}, value); };
  const auto mean = [](const Tensor& x) { return reduce_mean(cast(x, float64)).item(); };
  EXPECT_NEAR(mean(random_poisson(many(30), key_number(1))), 30, 0.3);
  EXPECT_NEAR(mean(random_binomial(many(40), many(0.25), key_number(2))), 10, 0.2);
  EXPECT_NEAR(mean(random_gamma(many(3), key_number(3))), 3, 0.1);
  EXPECT_NEAR(mean(random_categorical(zeros({1, 5}), 4000, int64, key_number(4))), 2, 0.1);
}

TEST(PlainKernels, SpecialFunctions) {
  EXPECT_NEAR(igamma(constant(1.0), constant(2.0)).item(), 1 - std::exp(-2), 1e-12);
  EXPECT_NEAR(erfinv(constant(std::erf(0.3))).item(), 0.3, 1e-12);
  EXPECT_NEAR(lgamma(constant(5.0)).item(), std::log(24), 1e-12);
}

// The example in the appendix of the paper that defines SipHash.
TEST(PlainKernels, SipHash) {
  const std::string_view text("\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16", 15);
  const Tensor bucket = strings::to_hash_bucket_strong(constant(text), int64_t{1} << 62,
                                                       {0x0706050403020100, 0x0f0e0d0c0b0a0908});
  EXPECT_EQ(bucket.item<int64_t>(), 0xa129ca6149be45e5 % (uint64_t{1} << 62));
}

}  // namespace
}  // namespace ef
