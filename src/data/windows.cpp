// Grouping elements into nested datasets: by position, and by key.
#include <algorithm>
#include <deque>
#include <map>

#include "core/fail.h"
#include "data/elements.h"
#include "data/mapper.h"

namespace ef {
namespace pipeline {
namespace {

struct WindowShape {
  int64_t shift, stride;
  /// How many consecutive elements a full window reaches over.
  int64_t span;
  bool drop_remainder;
};

int64_t windows_in(int64_t count, const WindowShape& shape) {
  if (count < 0) return count;
  const int64_t starts = shape.drop_remainder ? count - shape.span + 1 : count;
  return starts <= 0 ? 0 : (starts - 1) / shape.shift + 1;
}

/// The structure of the elements, with a dataset for each component.
Nest datasets_by_component(std::vector<Chunk> parts) {
  if (parts[0].values.is_tensor()) return of_chunks("window", std::move(parts)).as_element();
  std::vector<std::vector<Chunk>> columns;
  for (const Chunk& part : parts) {
    if (!part.values.same_structure(parts[0].values)) {
      fail("window: the elements {} and {} have different structures.",
           to_string(parts[0].element(0)), to_string(part.element(0)));
    }
    const std::vector<Nest> components = components_of(part.values);
    columns.resize(components.size());
    for (size_t i = 0; i < components.size(); ++i) {
      columns[i].push_back({components[i], part.count, part.stacked});
    }
  }
  auto column = columns.begin();
  return map_components(parts[0].values, [&](const Nest&) {
    return of_chunks("window", std::move(*column++)).as_element();
  });
}

class WindowStream final : public Stream {
 public:
  WindowStream(Reader input, WindowShape shape) : input_(std::move(input)), shape_(shape) {}

  std::optional<Chunk> next() override {
    while (end_ - start_ < shape_.span && input_.fill()) {
      Chunk chunk = *input_.next();
      end_ += chunk.count;
      held_.push_back(std::move(chunk));
      release_passed();
    }
    const int64_t length = std::min(end_ - start_, shape_.span);
    if (length <= 0 || (length < shape_.span && shape_.drop_remainder)) return std::nullopt;
    Nest window = datasets_by_component(picked_parts(start_ + length));
    if (__builtin_add_overflow(start_, shape_.shift, &start_)) start_ = INT64_MAX;
    release_passed();
    return Chunk::of(std::move(window));
  }

 private:
  void release_passed() {
    while (!held_.empty() && held_from_ + held_.front().count <= start_) {
      held_from_ += held_.front().count;
      held_.pop_front();
    }
  }

  std::vector<Chunk> picked_parts(int64_t stop) const {
    std::vector<Chunk> parts;
    int64_t position = start_, offset = held_from_;
    for (auto chunk = held_.begin(); position < stop; offset += chunk++->count) {
      const int64_t limit = std::min(stop, offset + chunk->count);
      if (position >= limit) continue;
      if (shape_.stride == 1) {
        parts.push_back(chunk->slice(position - offset, limit - position));
        position = limit;
        continue;
      }
      std::vector<int64_t> indices;
      for (; position < limit; position += std::min(shape_.stride, stop - position)) {
        indices.push_back(position - offset);
      }
      parts.push_back(pick_elements(*chunk, indices));
    }
    return parts;
  }

  Reader input_;
  WindowShape shape_;
  std::deque<Chunk> held_;
  // Positions in the input: of what is held, of the next window, and of what has not been read.
  int64_t held_from_ = 0, start_ = 0, end_ = 0;
};

int64_t returned_integer(std::string_view op, const Nest& result) {
  if (!result.is_tensor() || !is_integer(result.tensor().dtype()) || result.tensor().rank() != 0) {
    fail(ErrorKind::Value, "{}: the function must return an integer scalar, but it returns {}.", op,
         to_string(result));
  }
  return result.tensor().item<int64_t>();
}

struct Grouping {
  /// From what the mapper returns.
  std::function<int64_t(int64_t)> key;
  std::function<int64_t(int64_t key)> size;
};

/// Gives (key, nested dataset) for each group that is full, and at the end for the rest, by key.
class GroupStream final : public Stream {
 public:
  GroupStream(Ref<Mapper> mapper, const Pass& pass, Grouping grouping)
      : mapper_(std::move(mapper)), calls_(mapper_, pass), grouping_(std::move(grouping)) {}

  std::optional<Chunk> next() override {
    while (pair_ || (pair_ = calls_.next_pair())) {
      const Nest element = pair_->elements.element(used_);
      const Nest result = pair_->results.element(used_);
      if (++used_ == pair_->elements.count) {
        pair_.reset();
        used_ = 0;
      }
      const int64_t key = grouping_.key(returned_integer(mapper_->op(), result));
      auto group = groups_.find(key);
      if (group == groups_.end()) group = groups_.emplace(key, Group{grouping_.size(key)}).first;
      group->second.elements.push_back(Chunk::of(element));
      if (std::ssize(group->second.elements) == group->second.size) return release(group);
    }
    if (groups_.empty()) return std::nullopt;
    return release(groups_.begin());
  }

 private:
  struct Group {
    int64_t size;
    std::vector<Chunk> elements;
  };

  Chunk release(std::map<int64_t, Group>::iterator group) {
    const auto entry = groups_.extract(group);
    const Dataset window = of_chunks("group", std::move(entry.mapped().elements));
    return Chunk::of(Nest::tuple({Nest(constant(entry.key())), window.as_element()}));
  }

  Ref<Mapper> mapper_;
  Application calls_;
  Grouping grouping_;
  std::optional<Application::Pair> pair_;
  int64_t used_ = 0;
  std::map<int64_t, Group> groups_;
};

Dataset grouped(const char* op, const Dataset& input, ElementFunction function, Grouping grouping) {
  const auto mapper = make_ref<Mapper>(op, std::move(function));
  mapper->prepare(input);
  Stage stage = mapping_stage(mapper, input, true);
  stage.open = [=](const Pass& pass) -> StreamPtr {
    return std::make_unique<GroupStream>(mapper, pass, grouping);
  };
  stage.spec = [=] {
    return Nest::tuple({Nest(spec_tensor({int64, {}})), dataset_spec(input.element_spec())});
  };
  return make_dataset(std::move(stage));
}

/// The shapes of `padding`, or else those of `spec`, with each open size set to `length`.
Nest shapes_at_boundary(const BatchPadding& padding, const Dataset& input, int64_t length) {
  const bool given = !padding.shapes.is_none();
  return (given ? padding.shapes : input.element_spec()).map([&](const Tensor& x) {
    const Shape shape = given ? x.as_shape() : x.shape();
    std::vector<int64_t> sizes;
    for (const int64_t size : shape.values()) sizes.push_back(size < 0 ? length : size);
    return constant(sizes);
  });
}

}  // namespace
}  // namespace pipeline

Dataset Dataset::window(int64_t size, std::optional<int64_t> shift, int64_t stride,
                        bool drop_remainder) const {
  using namespace pipeline;
  WindowShape shape{shift.value_or(size), stride, 0, drop_remainder};
  check_at_least("window", "size", size, 1);
  check_at_least("window", "shift", shape.shift, 1);
  check_at_least("window", "stride", stride, 1);
  shape.span =
      static_cast<int64_t>(std::min<__int128_t>(__int128_t{size - 1} * stride + 1, INT64_MAX));
  return make_dataset({
      .name = "window",
      .inputs = {*this},
      .open = [=](const Pass& pass) -> StreamPtr {
        return std::make_unique<WindowStream>(pass.input(), shape);
      },
      .spec = [input = *this] { return map_components(input.element_spec(), &dataset_spec); },
      .extent = windows_in(cardinality(), shape),
  });
}

Dataset Dataset::group_by_window(ElementFunction key, ElementFunction reduce,
                                 ElementFunction window_size) const {
  using namespace pipeline;
  const auto size_for = [window_size](int64_t group) {
    const int64_t size = returned_integer("group_by_window", window_size.call(constant(group)));
    check_at_least("group_by_window", "window_size", size, 1);
    return size;
  };
  return grouped("group_by_window", *this, std::move(key), {std::identity(), size_for})
      .flat_map(std::move(reduce));
}

Dataset Dataset::bucket_by_sequence_length(ElementFunction length, std::vector<int64_t> boundaries,
                                           std::vector<int64_t> batch_sizes,
                                           BucketOptions options) const {
  using namespace pipeline;
  constexpr const char* kOp = "bucket_by_sequence_length";
  if (batch_sizes.size() != boundaries.size() + 1 || !std::ranges::is_sorted(boundaries)) {
    fail(ErrorKind::Value,
         "{}: the boundaries must rise, and there must be one more batch size. There are {} "
         "boundaries and {} batch sizes.",
         kOp, boundaries.size(), batch_sizes.size());
  }
  for (const int64_t size : batch_sizes) check_at_least(kOp, "bucket_batch_sizes", size, 1);
  const auto bucket_for = [=](int64_t size) {
    const int64_t bucket = std::ranges::upper_bound(boundaries, size) - boundaries.begin();
    if (options.pad_to_bucket_boundary && bucket == std::ssize(boundaries)) {
      fail("{}: the length {} is not below any boundary, which pad_to_bucket_boundary needs.", kOp,
           size);
    }
    return bucket;
  };
  const auto batches_of = [=, input = *this](const Dataset& elements, int64_t bucket) {
    if (options.no_padding) return elements.batch(batch_sizes[bucket], options.drop_remainder);
    BatchPadding padding = options.padding;
    if (options.pad_to_bucket_boundary && bucket < std::ssize(boundaries)) {
      padding.shapes = shapes_at_boundary(padding, input, boundaries[bucket] - 1);
    }
    return elements.padded_batch(batch_sizes[bucket], padding, options.drop_remainder);
  };
  const auto open = [=](const Pass& pass) {
    return stream_of([=, groups = pass.input()]() mutable -> std::optional<Chunk> {
      while (const std::optional<Nest> group = groups.next_element()) {
        const Dataset batch = batches_of(nested((*group)[1]), (*group)[0].tensor().item<int64_t>());
        if (std::optional<Chunk> chunk = pass.nested(batch, 0).next()) return chunk;
      }
      return std::nullopt;
    });
  };
  const auto spec = [=, input = *this] {
    const Nest last = batches_of(input, std::ssize(boundaries)).element_spec();
    const bool one_size =
        std::ranges::count(batch_sizes, batch_sizes[0]) == std::ssize(batch_sizes);
    return last.map([&](const Tensor& x) {
      return one_size ? x
                      : spec_tensor({x.dtype(), with_leading(none, without_leading(x.shape()))});
    });
  };
  Extent extent;
  extent.examples = extent_of(*this).distinct;
  const Grouping grouping{bucket_for, [=](int64_t bucket) { return batch_sizes[bucket]; }};
  return make_dataset({.name = "padded_batch",
                       .inputs = {grouped(kOp, *this, std::move(length), grouping)},
                       .open = open,
                       .spec = spec,
                       .extent = extent,
                       .random_key = 0});
}

}  // namespace ef
