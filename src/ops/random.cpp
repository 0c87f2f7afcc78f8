// Random draws. Input 0 of each primitive is the key.
#include "eagerflow/ops/random.h"

#include "cpu/sampling.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/random_counts.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/special.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::RandomKey;

void check_key_shape(const Tensor& key) {
  if (compatible(key.shape(), {2})) return;
  fail("A random seed has to have the shape (2,), but has {}.", key.shape());
}

Tensor key_or_next(const Tensor& key, const Shape& shape) {
  return key.defined() ? random_key(key) : next_random_key({}, {}, shape);
}

/// attrs: the dtype, then the sizes.
void infer_draw(Inputs /*inputs*/, const Attrs& attrs, OutputTypes& outputs) {
  const Shape shape = attrs.shape(1, attrs.length() - 1);
  for (int64_t size : shape.values()) {
    if (size < 0 && size != Dim::kUnknown) fail("random: the shape {} has a negative size.", shape);
  }
  outputs.emplace_back(attrs.as<DType>(0), shape);
}

Attrs draw_attrs(DType dtype, const Shape& shape) {
  if (!shape.has_rank()) fail(ErrorKind::Value, "random: the shape's length has to be known.");
  Attrs attrs{enum_attr(dtype)};
  attrs.append(shape);
  return attrs;
}

/// Calls `fill(key, first, count, out)` on ranges that cover the output.
template <class T, class Fill>
void draw_in_parallel(const KernelCall& call, double nanoseconds_each, const Fill& fill) {
  const View& out = call.outputs[0];
  const RandomKey key = RandomKey::of(call.inputs[0]);
  const int64_t count = out.count();
  const int64_t first = call.first_row * out.count(1, out.rank());
  const int64_t blocks = (count + cpu::kRandomBlock - 1) / cpu::kRandomBlock;
  parallel_for(blocks, nanoseconds_each * cpu::kRandomBlock, [&](int64_t begin, int64_t end) {
    begin *= cpu::kRandomBlock;
    end = end == blocks ? count : end * cpu::kRandomBlock;
    fill(key, first + begin, end - begin, out.as<T>() + begin);
  });
}

template <class T>
using RangeFiller = void (*)(RandomKey, int64_t, int64_t, T*);

/// A kernel for a distribution without parameters, in a dtype of four bytes or of eight.
template <class Narrow, class Wide, RangeFiller<Narrow> FillNarrow, RangeFiller<Wide> FillWide>
void run_draw(const KernelCall& call) {
  if (item_size(call.outputs[0].dtype) == sizeof(Narrow)) {
    draw_in_parallel<Narrow>(call, 0.3, FillNarrow);
  } else {
    draw_in_parallel<Wide>(call, 2, FillWide);
  }
}

template <uint32_t SharedInputs>
RowSplit split_draw(const KernelCall& call) {
  return {.possible = call.outputs[0].rank() > 0, .shared_inputs = SharedInputs};
}

constexpr Primitive plain_draw(std::string_view name, void (*kernel)(const KernelCall&)) {
  return {.name = name, .infer = infer_draw, .kernel = kernel, .split = split_draw<0b1>};
}

constexpr Primitive kRandomUniform =
    plain_draw("random_uniform", run_draw<float, double, cpu::fill_uniform, cpu::fill_uniform>);
constexpr Primitive kRandomNormal =
    plain_draw("random_normal", run_draw<float, double, cpu::fill_normal, cpu::fill_normal>);
constexpr Primitive kTruncatedNormal = plain_draw(
    "truncated_normal",
    run_draw<float, double, cpu::fill_truncated_normal<float>, cpu::fill_truncated_normal<double>>);
constexpr Primitive kRandomBits = plain_draw(
    "random_bits", run_draw<uint32_t, uint64_t, cpu::fill_random_bits, cpu::fill_random_bits>);
constexpr Primitive kRandomSigns = plain_draw("random_signs", [](const KernelCall& call) {
  draw_in_parallel<float>(call, 0.06, cpu::fill_signs);
});

/// Inputs: the key, minval, maxval.
constexpr Primitive kRandomIntegers{
    .name = "random_integers",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          check_rank("random_uniform", "an integer minval", inputs[1], 0);
          check_rank("random_uniform", "an integer maxval", inputs[2], 0);
          infer_draw(inputs, attrs, outputs);
        },
    .kernel =
        [](const KernelCall& call) {
          const auto run = [&]<class T>(T) {
            draw_in_parallel<T>(call, 1, [&](RandomKey key, int64_t first, int64_t count, T* out) {
              cpu::fill_integers(key, first, count, *call.inputs[1].as<T>(),
                                 *call.inputs[2].as<T>(), out);
            });
          };
          call.outputs[0].dtype == int32 ? run(int32_t{}) : run(int64_t{});
        },
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          const auto low = inputs[1].item<int64_t>();
          const auto high = inputs[2].item<int64_t>();
          if (low < high || attrs.shape(1, attrs.length() - 1).size() == 0) return;
          fail("random_uniform: minval has to be less than maxval, but they are {} and {}.", low,
               high);
        },
    .split = split_draw<0b111>,
};

/// Inputs: the key, alpha.
constexpr Primitive kRandomGamma{
    .name = "random_gamma",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_floating("random_gamma", inputs[1]);
          outputs.push_back(inputs[1].type());
        },
    .kernel =
        [](const KernelCall& call) {
          visit_float(call.outputs[0].dtype, [&]<class T>(T) {
            draw_in_parallel<T>(call, 50, [&](RandomKey key, int64_t first, int64_t count, T* out) {
              const T* alpha = call.inputs[1].as<T>() + (out - call.outputs[0].as<T>());
              cpu::fill_gamma(key, first, count, alpha, out);
            });
          });
        },
    .gradient =
        [](Backward& b) { b.set(1, b.grad() * gamma_quantile_slope(b.input(1), b.output())); },
    .saved_inputs = 0b10,
    .saved_outputs = 0b1,
    .split = split_draw<0b1>,
};

/// Inputs: the key, then a Poisson distribution's rate, or a binomial one's trials and probability.
constexpr Primitive kRandomCounts{
    .name = "random_counts",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          const Tensor& last = inputs.back();
          check_floating("random_counts", last);
          check_same_dtype("random_counts", inputs[1], last);
          if (!compatible(inputs[1].shape(), last.shape())) {
            fail("binomial: counts has shape {}, but probs has {}.", inputs[1].shape(),
                 last.shape());
          }
          outputs.push_back(last.type());
        },
    .kernel =
        [](const KernelCall& call) {
          visit_float(call.outputs[0].dtype, [&]<class T>(T) {
            draw_in_parallel<T>(call, 50, [&](RandomKey key, int64_t first, int64_t count, T* out) {
              const int64_t offset = out - call.outputs[0].as<T>();
              const T* probs = call.inputs.size() > 2 ? call.inputs[2].as<T>() + offset : nullptr;
              cpu::fill_counts(key, first, count, call.inputs[1].as<const T>() + offset, probs,
                               out);
            });
          });
        },
    .split = split_draw<0b1>,
};

/// Inputs: the key, logits. attrs: the number of samples.
constexpr Primitive kRandomCategorical{
    .name = "random_categorical",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Tensor& logits = inputs[1];
          check_floating("categorical", logits);
          check_rank("categorical", "logits", logits, 2);
          if (logits.dim(1) == 0) fail("categorical: logits {} has no classes.", logits.shape());
          if (attrs.at(0).value_or(0) < 0) fail("categorical: num_samples is {}.", attrs.at(0));
          outputs.push_back({int64, {logits.dim(0), attrs.at(0)}});
        },
    .kernel =
        [](const KernelCall& call) {
          const View& logits = call.inputs[1];
          const int64_t classes = logits.dim(1);
          const int64_t samples = call.outputs[0].dim(1);
          const auto draw_rows = [&]<class T>(T, int64_t begin, int64_t end) {
            cpu::fill_classes(RandomKey::of(call.inputs[0]), (call.first_row + begin) * samples,
                              samples, logits.as<const T>() + begin * classes, end - begin, classes,
                              call.outputs[0].as<int64_t>() + begin * samples);
          };
          parallel_for(logits.dim(0), 1.5 * classes + 20.0 * samples,
                       [&](int64_t begin, int64_t end) {
                         visit_float(logits.dtype, [&](auto type) { draw_rows(type, begin, end); });
                       });
        },
    .split = split_draw<0b1>,
};

constexpr Primitive kRandomPermutation{
    .name = "random_permutation",
    .infer = infer_draw,
    .kernel =
        [](const KernelCall& call) {
          cpu::fill_permutation(RandomKey::of(call.inputs[0]), call.outputs[0].count(),
                                call.outputs[0].as<int64_t>());
        },
};

/// Inputs: the key, an int64 scalar.
constexpr Primitive kFoldIn{
    .name = "fold_in",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_rank("fold_in", "data", inputs[1], 0);
          outputs.push_back({int64, {2}});
        },
    .kernel =
        [](const KernelCall& call) {
          const RandomKey key = RandomKey::of(call.inputs[0]).child(*call.inputs[1].as<uint64_t>());
          call.outputs[0].as<uint64_t>()[0] = key.seed;
          call.outputs[0].as<uint64_t>()[1] = key.counter;
        },
};

Tensor dispatch_draw(const Primitive& primitive, const Shape& shape, DType dtype,
                     const Tensor& key) {
  const Attrs attrs = draw_attrs(dtype, shape);
  return dispatch(primitive, {key_or_next(key, shape)}, attrs);
}

/// In float32 for the 16-bit dtypes.
Tensor draw_floats(const Primitive& primitive, const Shape& shape, DType dtype, const Tensor& key) {
  if (!is_floating(dtype)) {
    fail(ErrorKind::Type, "{}: the dtype is {}, but has to be a floating-point one.",
         primitive.name, dtype);
  }
  return dispatch_draw(primitive, shape, is_half(dtype) ? float32 : dtype, key);
}

Tensor scale_and_shift(Tensor x, Operand&& scale, Operand&& shift) {
  if (!scale.equals(1)) x *= std::move(scale);
  if (!shift.equals(0)) x += std::move(shift);
  return x;
}

}  // namespace

Tensor random_key(const Tensor& seed) {
  check_dtype("A random seed", seed.dtype(), kIndexTypes);
  check_key_shape(seed);
  const Tensor key = cast(seed, int64);
  // The reshape makes a graph check the size when it runs.
  return key.shape().fully_known() ? key : reshape(key, {2});
}

Tensor fold_in(const Tensor& key, Operand data) {
  check_dtype("fold_in", data.dtype(), kIntegerTypes);
  return dispatch(kFoldIn, {random_key(key), cast(data.to_tensor(int64), int64)});
}

Tensor random_uniform(const Shape& shape, Operand minval, Operand maxval, DType dtype,
                      const Tensor& key) {
  if (is_integer(dtype)) {
    check_dtype("random_uniform", dtype, kIndexTypes | kFloatTypes);
    const Tensor low = minval.to_tensor(dtype);
    const Tensor high = maxval.to_tensor(dtype);
    check_dtype("random_uniform: minval", low.dtype(), dtype_bit(dtype));
    check_dtype("random_uniform: maxval", high.dtype(), dtype_bit(dtype));
    return dispatch(kRandomIntegers, {key_or_next(key, shape), low, high},
                    draw_attrs(dtype, shape));
  }
  Tensor unit = draw_floats(kRandomUniform, shape, dtype, key);
  if (is_half(dtype)) {
    // Rounding to nearest could give 1.
    const int steps = dtype == float16 ? 2048 : 256;
    unit = cast(floor(unit * steps) / steps, dtype);
  }
  if (minval.equals(0)) return scale_and_shift(std::move(unit), std::move(maxval), 0);
  const Tensor low = minval.to_tensor(dtype);
  return scale_and_shift(std::move(unit), std::move(maxval) - low, low);
}

Tensor random_normal(const Shape& shape, Operand mean, Operand stddev, DType dtype,
                     const Tensor& key) {
  return scale_and_shift(cast(draw_floats(kRandomNormal, shape, dtype, key), dtype),
                         std::move(stddev), std::move(mean));
}

Tensor truncated_normal(const Shape& shape, Operand mean, Operand stddev, DType dtype,
                        const Tensor& key) {
  return scale_and_shift(cast(draw_floats(kTruncatedNormal, shape, dtype, key), dtype),
                         std::move(stddev), std::move(mean));
}

Tensor random_rademacher(const Shape& shape, DType dtype, const Tensor& key) {
  check_dtype("rademacher", dtype, kFloatTypes | dtype_range(int8, int64));
  return cast(dispatch_draw(kRandomSigns, shape, float32, key), dtype);
}

Tensor random_bits(const Shape& shape, DType dtype, const Tensor& key) {
  check_dtype("random_bits", dtype, kIndexTypes | dtype_range(uint32, uint64));
  return dispatch_draw(kRandomBits, shape, dtype, key);
}

Tensor random_gamma(const Tensor& alpha, const Tensor& key) {
  return dispatch_widened(kRandomGamma, {key_or_next(key, alpha.shape()), alpha});
}

Tensor random_poisson(const Tensor& rate, const Tensor& key) {
  return dispatch_widened(kRandomCounts, {key_or_next(key, rate.shape()), rate});
}

Tensor random_binomial(const Tensor& counts, const Tensor& probs, const Tensor& key) {
  return dispatch_widened(kRandomCounts, {key_or_next(key, counts.shape()), counts, probs});
}

Tensor random_categorical(const Tensor& logits, const Dim& num_samples, DType dtype,
                          const Tensor& key) {
  check_dtype("categorical", dtype, kIndexTypes);
  return cast(dispatch_widened(kRandomCategorical, {key_or_next(key, logits.shape()), logits},
                               {num_samples}),
              dtype);
}

Tensor random_permutation(const Dim& count, const Tensor& key) {
  return dispatch_draw(kRandomPermutation, {count}, int64, key);
}

Tensor random_shuffle(const Tensor& x, const Tensor& key) {
  if (x.shape().has_rank() && x.rank() == 0) return identity(x);
  return gather(x, random_permutation(x.dim(0), key));
}

}  // namespace ef
