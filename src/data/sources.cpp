// The datasets that come from memory, from numbers and from generators.
#include <algorithm>

#include "core/fail.h"
#include "data/composites.h"
#include "data/elements.h"
#include "data/node.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/ops/math.h"

namespace ef {
namespace pipeline {
namespace {

constexpr int64_t kNumbersPerChunk = 1024;

/// `number(i)` for i below `count`, which may be infinite.
template <class Number>
StreamPtr number_stream(int64_t count, DType dtype, Number number) {
  return stream_of([=, done = int64_t{0}]() mutable -> std::optional<Chunk> {
    const int64_t size = count < 0 ? kNumbersPerChunk : std::min(kNumbersPerChunk, count - done);
    if (size == 0) return std::nullopt;
    Tensor numbers = Tensor::empty(int64, {size});
    for (int64_t i = 0; i < size; ++i) numbers.mutable_data<uint64_t>()[i] = number(done++);
    return Chunk::of_rows(dtype == int64 ? numbers : cast(numbers, dtype), size);
  });
}

Dataset progression(const char* name, uint64_t start, uint64_t step, int64_t count, DType dtype) {
  if (!is_numeric(dtype)) fail(ErrorKind::Type, "{}: cannot count in {}.", name, dtype);
  return make_dataset({
      .name = name,
      .open =
          [=](const Pass&) {
            return number_stream(count, dtype, [=](uint64_t i) { return start + i * step; });
          },
      .spec =
          [=] {
            return Nest(spec_tensor({dtype, {}}));
          },
      .extent = count,
  });
}

Dim common_row_count(const Nest& tensors) {
  if (has_nested_dataset(tensors) || tensors.flatten().empty()) {
    fail(ErrorKind::Value, "from_tensor_slices: expected tensors, but got {}.", to_string(tensors));
  }
  return common_rows("from_tensor_slices", tensors, ErrorKind::Value);
}

Nest values_in_pass(const Nest& tensors, const Pass& pass) {
  return tensors.map([&](const Tensor& x) { return pass.value_of(x); });
}

StreamPtr one_chunk(std::optional<Chunk> chunk) {
  return stream_of([chunk = std::move(chunk)]() mutable { return std::exchange(chunk, {}); });
}

void check_generated(const Nest& element, const Nest& spec) {
  const auto meets = [](const Tensor& x, const Tensor& wanted) {
    return x.dtype() == wanted.dtype() && compatible(x.shape(), wanted.shape());
  };
  if (element.same_structure(spec) &&
      std::ranges::equal(element.flatten(), spec.flatten(), meets)) {
    return;
  }
  fail("from_generator: the generator yielded {}, where {} was expected.", to_string(element),
       to_string(spec));
}

}  // namespace
}  // namespace pipeline

Dataset Dataset::from_tensors(const Nest& element) {
  using namespace pipeline;
  const Nest checked = checked_element("from_tensors", element);
  return make_dataset({
      .name = "from_tensors",
      .open = [=](const Pass& pass) { return one_chunk(Chunk::of(values_in_pass(checked, pass))); },
      .spec = [=] { return spec_of(checked); },
      .extent = 1,
      .spec_is_costly = has_nested_dataset(checked),
      .tensors = checked.flatten(),
  });
}

Dataset Dataset::from_tensor_slices(const Nest& tensors) {
  using namespace pipeline;
  const Nest rows = checked_element("from_tensor_slices", tensors);
  if (has_composite(rows)) {
    const Dim count = common_row_count(rows);
    const Dataset slices = from_tensors(rows).unbatch();
    return count.known() ? slices.assert_cardinality(count.value()) : slices;
  }
  return make_dataset({
      .name = "from_tensor_slices",
      .open =
          [=](const Pass& pass) {
            const Nest values = values_in_pass(rows, pass);
            const int64_t count = common_row_count(values).value();
            return one_chunk(count > 0 ? std::optional(Chunk::of_rows(values, count))
                                       : std::nullopt);
          },
      .spec = [=] { return spec_of_rows(rows); },
      .extent = common_row_count(rows).value_or(kUnknownCardinality),
      .tensors = rows.flatten(),
  });
}

Dataset Dataset::from_list(const std::vector<Nest>& elements) {
  using namespace pipeline;
  if (elements.empty()) fail(ErrorKind::Value, "from_list: there must be at least one element.");
  const auto chunks = std::make_shared<std::vector<Chunk>>();
  for (const Nest& element : elements) {
    const Nest checked = checked_element("from_list", element);
    chunks->push_back(Chunk::of(checked.map([](const Tensor& x) { return x.computed(); })));
  }
  const auto spec = [chunks] {
    Nest common = spec_of(chunks->front().values);
    for (const Chunk& chunk : *chunks) common = common_spec("from_list", common, chunk.values);
    return common;
  };
  return with_checked_spec(make_dataset({
      .name = "from_list",
      .open = [chunks](const Pass&) { return replay(*chunks); },
      .spec = spec,
      .extent = std::ssize(elements),
      .spec_is_costly = has_nested_dataset(elements[0]),
  }));
}

Dataset Dataset::from_generator(std::function<Generator()> start, const Nest& spec) {
  using namespace pipeline;
  const Nest wanted = spec_of(checked_element("from_generator", spec));
  const auto open = [=](const Pass&) {
    return stream_of([=, generator = Generator()]() mutable -> std::optional<Chunk> {
      const EagerScope eager(true);
      // A generator that cannot be started is not tried again.
      if (!generator) {
        generator = [] { return std::nullopt; };
        generator = start();
      }
      const std::optional<Nest> element = generator();
      if (!element) return std::nullopt;
      check_generated(*element, wanted);
      const Nest checked = checked_element("from_generator", *element);
      return Chunk::of(checked.map([](const Tensor& x) { return x.computed(); }));
    });
  };
  return make_dataset({.name = "from_generator",
                       .open = open,
                       .spec = [=] { return wanted; },
                       .has_effects = true});
}

Dataset Dataset::range(int64_t start, int64_t stop, int64_t step, DType dtype) {
  if (step == 0) fail("range: the step must not be zero.");
  const __int128_t rounded_up = __int128_t{stop} - start + step - (step > 0 ? 1 : -1);
  const __int128_t count = std::clamp<__int128_t>(rounded_up / step, 0, INT64_MAX);
  return pipeline::progression("range", start, step, static_cast<int64_t>(count), dtype);
}

Dataset Dataset::counter(int64_t start, int64_t step, DType dtype) {
  return pipeline::progression("counter", start, step, kInfiniteCardinality, dtype);
}

Dataset Dataset::random(std::optional<int64_t> seed, bool rerandomize_each_iteration) {
  using namespace pipeline;
  return make_dataset({
      .name = "random",
      .open =
          [=](const Pass& pass) {
            const Choices choices(pass, seed, rerandomize_each_iteration);
            return number_stream(kInfiniteCardinality, int64,
                                 [=](int64_t i) { return choices.bits(i) >> 32; });
          },
      .spec =
          [] {
            return Nest(spec_tensor({int64, {}}));
          },
      .extent = kInfiniteCardinality,
      .random_key = key_unless_seeded(seed),
  });
}

}  // namespace ef
